import { KafkaWireError } from 'kafka-wire'

/** What `run` throws, which must be one of our own errors. */
export function thrown(run) {
  try {
    run()
  } catch (error) {
    if (error instanceof KafkaWireError) return error
    throw error
  }
  throw new Error(`nothing was thrown by ${run}`)
}

function refusal(name) {
  return (t, run, path, pattern = /./, more = {}) => {
    const error = thrown(run)
    t.hasStrict({ ...error }, { name, path, ...more }, error.message)
    t.match(error.message, pattern)
  }
}

export const refusesValue = refusal('EncodeError')
export const refusesBytes = refusal('DecodeError')

/** Damaged input may decode or fail, but only with a `DecodeError` that points into it. */
export function survives(decode, bytes) {
  try {
    decode(bytes)
    return true
  } catch (error) {
    if (error.name === 'DecodeError' && error.offset >= 0 && error.offset <= bytes.length) return false
    throw new Error(`${Buffer.from(bytes).toString('hex')} gave ${error}`, { cause: error })
  }
}
