// Clients often log a message without its size, or only its body. The decoders take whole frames.

import { putInt32 } from '../../codec/bytes.js'
import { SIZE_BYTES } from '../../frame/frame-size.js'
import { requestHeaderVersion, responseHeaderVersion } from '../../frame/headers.js'
import type { Asked } from '../body-json.js'

const CORRELATION_ID_BYTES = 4
/** Its key, its version, a correlation id, an empty client id, and no tags. */
const REQUEST_HEADER_BYTES = [8, 10, 11]

export const SIZE_ONLY = new Uint8Array(SIZE_BYTES)

/** Room for a size, and a header with nothing in it but what the decoder needs. */
export function blankStart(kind: 'request' | 'response', { api, version }: Asked): Uint8Array {
  if (kind === 'response')
    return new Uint8Array(SIZE_BYTES + CORRELATION_ID_BYTES + responseHeaderVersion(api, version))
  const start = new Uint8Array(SIZE_BYTES + REQUEST_HEADER_BYTES[requestHeaderVersion(api, version)])
  putInt32(start, SIZE_BYTES, (api.key << 16) | version)
  return start
}

export function completed(start: Uint8Array, rest: Uint8Array): Uint8Array {
  const frame = Buffer.concat([start, rest])
  putInt32(frame, 0, frame.length - SIZE_BYTES)
  return frame
}
