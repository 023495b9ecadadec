// A response does not say what it answers, so one that is read as a request fails in odd ways.

import { int16At } from '../codec/bytes.js'
import { DecodeError } from '../codec/errors.js'
import { decodeResponse } from '../frame/decode-response.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { apiByKey, apis } from '../schemas/codecs/api-table.js'
import type { Asked } from './body-json.js'
import { isWholeFrames } from './pastes/framing.js'

const MAX_TRIAL_BYTES = 1 << 16
const SHOWN_APIS = 5
const FLAGS = '--response API --api-version N'

function reads(asked: Asked, frame: Uint8Array): boolean {
  try {
    return decodeResponse(asked, frame).deviations === undefined
  } catch (error) {
    if (error instanceof DecodeError) return false
    throw error
  }
}

/** Each API of which the frame is a flawless response, with those versions. */
function fitsOf(frame: Uint8Array): { name: string; versions: number[] }[] {
  return apis.flatMap((api) => {
    const all = Array.from({ length: api.maxVersion - api.minVersion + 1 }, (_, index) => api.minVersion + index)
    const versions = all.filter((version) => reads({ api, version }, frame))
    return versions.length > 0 ? [{ name: api.name, versions }] : []
  })
}

/** For a frame that is not a flawless request. */
export function responseHint(frame: Uint8Array): string | undefined {
  // The upper half of a small correlation id passes for the key of Produce.
  const key = int16At(frame, SIZE_BYTES)
  const mayBeAnId = key === 0 || apiByKey(key) === undefined
  if (!isWholeFrames(frame)) return undefined
  const fits = frame.length > MAX_TRIAL_BYTES ? [] : fitsOf(frame)
  if (fits.length === 0) return mayBeAnId ? `if it is a response, add ${FLAGS}` : undefined
  const shown = fits.slice(0, SHOWN_APIS).map(({ name, versions }) => `${name} v${versions.join(', v')}`)
  const more = fits.length > SHOWN_APIS ? `; or ${fits.length - SHOWN_APIS} more APIs` : ''
  const [{ name, versions }] = fits
  const flags = fits.length > 1 ? FLAGS : `--response ${name} --api-version ${versions.length > 1 ? 'N' : versions[0]}`
  return `it reads as a response of ${shown.join('; ')}${more}: add ${flags}`
}
