import { addressText, parseAddress } from '../common/address.js'
import { ConnectionError } from '../common/connection-error.js'
import { messageOf } from '../common/message-of.js'
import { Scope, untilAborted } from '../common/scope.js'
import type { Transport } from '../conn/transport.js'
import { dialSocket } from '../node/dial.js'
import { fromDuplex } from '../node/duplex.js'
import { firstToOpen } from '../node/race.js'
import type { Broker } from '../server/reports.js'
import type { UpstreamSettings } from './options.js'

const TIMEOUT_MS = 10_000
const NEXT_BROKER_AFTER_MS = 500
const MAX_REASONS = 10

/** Dials until `greet` succeeds with one of the brokers. A broker may accept a connection, and then close or stay silent. */
export async function reachAny<Greeted>(
  brokers: readonly Broker[],
  { tls, mapAddress }: UpstreamSettings,
  signal: AbortSignal,
  greet: (transport: Transport, broker: Broker) => Promise<Greeted>,
): Promise<Greeted> {
  const reach = (broker: Broker, parent: AbortSignal): Promise<{ transport: Transport; greeted: Greeted }> =>
    new Scope({ parent, timeoutMs: TIMEOUT_MS }).run(async (attempt) => {
      const address = { host: broker.host, port: broker.port }
      const mapped = mapAddress && (await untilAborted(Promise.resolve(mapAddress({ ...address })), attempt))
      const target = mapAddress ? parseAddress('mapAddress()', mapped!) : address
      const transport = fromDuplex(await dialSocket(address, target, tls, attempt))
      try {
        return { transport, greeted: await untilAborted(greet(transport, broker), attempt) }
      } catch (error) {
        await transport.close()
        throw error
      }
    })
  try {
    return (await firstToOpen(brokers, NEXT_BROKER_AFTER_MS, signal, reach, (late) => void late.transport.close()))
      .greeted
  } catch (error) {
    if (!(error instanceof AggregateError)) throw error
    const reasons = error.errors.map((reason, index) => `${addressText(brokers[index])}: ${messageOf(reason)}`)
    const more = reasons.length > MAX_REASONS ? `; and ${reasons.length - MAX_REASONS} more` : ''
    const message = `the proxy reaches no broker. ${reasons.slice(0, MAX_REASONS).join('; ')}${more}`
    throw new ConnectionError('CONNECT_FAILED', message, { phase: 'connecting' })
  }
}
