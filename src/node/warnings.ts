import { printable } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import type { ServerEvent } from '../server/reports.js'

const REPEAT_AFTER_MS = 60_000

function isOwnFault(error: Error): boolean {
  return !(error instanceof KafkaWireError) || error.name === 'EncodeError' || error.code === 'CREDENTIALS_FAILED'
}

/** Stands in for a missing `onEvent`. Outages and faults in the caller's code are warnings, and a client's are dropped. */
export function processWarnings(): (event: ServerEvent) => void {
  // Clients retry all through an outage, and each attempt reports it.
  const recent = new Set<string>()
  return (event) => {
    if (event.type !== 'error') return
    const message = printable(event.error.message)
    if (!event.isOutage) {
      if (isOwnFault(event.error)) process.emitWarning(`kafka-wire closed a connection: ${message}`)
    } else if (!recent.has(message)) {
      recent.add(message)
      setTimeout(() => recent.delete(message), REPEAT_AFTER_MS).unref()
      process.emitWarning(`kafka-wire has an outage: ${message}`)
    }
  }
}
