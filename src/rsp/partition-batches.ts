import { DecodeError } from '../codec/errors.js'
import type { DecodeSettings } from '../codec/records/decode-options.js'
import { decodeBatchesWith, type DecodedBatches } from '../codec/records/decode.js'
import { BrokerError } from '../frame/broker-error.js'
import { ErrorCode } from '../schemas/errors.js'

function codeFor({ code }: DecodeError): number {
  if (code === 'LIMIT_EXCEEDED') return ErrorCode.RECORD_LIST_TOO_LARGE
  return code === 'UNSUPPORTED_COMPRESSION' ? ErrorCode.UNSUPPORTED_COMPRESSION_TYPE : ErrorCode.CORRUPT_MESSAGE
}

/** A partition whose bytes cannot be read fails alone, with Kafka's nearest code and the `DecodeError` as its cause. */
export function partitionBatches(
  bytes: Uint8Array | null,
  settings: DecodeSettings,
  place: () => string,
): DecodedBatches & { error: BrokerError | null } {
  if (bytes === null || bytes.length === 0) return { batches: [], missingBytes: 0, error: null }
  try {
    const { batches, missingBytes } = decodeBatchesWith(bytes, settings)
    return { batches, missingBytes, error: null }
  } catch (cause) {
    if (!(cause instanceof DecodeError)) throw cause
    const error = new BrokerError(codeFor(cause), { place: `${place()}: ${cause.message}`, cause })
    return { batches: [], missingBytes: 0, error }
  }
}
