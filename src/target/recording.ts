// The file of the option `record`.

import { closeSync, ftruncateSync, openSync, rmSync, writeFileSync } from 'node:fs'
import { isIPv4, isIPv6 } from 'node:net'
import { PcapngConnection, pcapngStart, type Endpoint, type Sender } from '../capture/pcapng-writer.js'
import { Redactor } from '../capture/redactor.js'
import { join } from '../codec/bytes.js'
import { quote } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkBoolean, checkText } from '../codec/values.js'
import { messageOf } from '../common/message-of.js'
import type { Transport } from '../conn/transport.js'
import type { AcceptedClient } from '../node/listeners.js'

export interface RecordingOptions {
  /**
   * A file, which must not exist, for all that passes between the clients and this side, as pcapng. Only its owner can
   * read it. If a write fails, the recording ends there, and `close` rejects.
   *
   * Wireshark knows Kafka by its port, so broker 1 appears as `10.0.0.1:9092`, and a proxy's bootstrap port as
   * `10.255.255.255:9092`.
   */
  record?: string
  /** Records logins, other secrets and the frames that do not decode, which are otherwise left out or hidden. */
  recordSecrets?: boolean
}

type Limits = ConstructorParameters<typeof Redactor>[0]

/** Wireshark takes only this port for Kafka's. So each broker has it, at an address that holds its node id. */
const KAFKA_PORT = 9092
const OWNER_ONLY = 0o600
const IPV4_IN_IPV6 = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff]

function addressBytes(text = ''): Uint8Array {
  const host = text.replace(/^::ffff:(?=.*\.)|%.*/g, '')
  if (!isIPv6(host)) return Uint8Array.from(isIPv4(host) ? host.split('.').map(Number) : [0, 0, 0, 0])
  const [head, tail = []] = host.split('::').map((half) => half.split(':').map((group) => parseInt(group, 16) || 0))
  const groups = [...head, ...new Array<number>(8 - head.length - tail.length).fill(0), ...tail]
  return Uint8Array.from(groups.flatMap((group) => [group >> 8, group]))
}

/** Its writes block, so a slow disk slows the clients and fills no memory, and the file is whole however the process ends. */
export class Recording {
  readonly #path: string
  readonly #limits: Limits | undefined
  readonly #onFailure: (error: Error) => void
  readonly #openEnds = new Set<string>()
  #file: number | undefined
  #size = 0
  #lastMicros = 0
  #failure: Error | undefined

  constructor(options: RecordingOptions & Limits, onFailure: (error: Error) => void) {
    const { record, recordSecrets = false, maxFrameBytes, maxElements } = options
    this.#path = checkText('record', record)
    this.#limits = checkBoolean('recordSecrets', recordSecrets) ? undefined : { maxFrameBytes, maxElements }
    this.#onFailure = onFailure
  }

  open(): void {
    try {
      this.#file = openSync(this.#path, 'wx', OWNER_ONLY)
    } catch (error) {
      const exists = (error as NodeJS.ErrnoException).code === 'EEXIST'
      const problem = exists ? 'exists, and is not overwritten' : `cannot be created: ${messageOf(error)}`
      throw invalidValue('record', `${quote(this.#path, 200)} ${problem}`)
    }
    this.#write(pcapngStart)
    if (this.#failure) throw this.#failure
  }

  /** The same transport, whose bytes also go to the file. */
  tap(transport: Transport, { remoteAddress, remotePort = 0 }: AcceptedClient, nodeId: number): Transport {
    const client: Endpoint = { address: addressBytes(remoteAddress), port: remotePort }
    const prefix = client.address.length === 4 ? [] : IPV4_IN_IPV6
    const server = { address: Uint8Array.of(...prefix, 10, nodeId >> 16, nodeId >> 8, nodeId), port: KAFKA_PORT }
    const ends = (): string => `${client.address} ${client.port} ${server.address}`
    // One port of a client's may be connected to two listeners of a broker.
    while (this.#openEnds.has(ends())) client.port = (client.port + 1) & 0xffff
    this.#openEnds.add(ends())

    const connection = new PcapngConnection({ client, server }, () => this.#nowMicros())
    const redactor = this.#limits && new Redactor(this.#limits)
    let isOpen = true
    let closer: Sender = 'server'
    const pass = (from: Sender, chunk: Uint8Array): void => {
      if (!isOpen) return
      this.#write(() =>
        redactor === undefined
          ? connection.send(from, chunk)
          : redactor.push(from, chunk).flatMap(({ bytes, length }) => connection.send(from, bytes, length)),
      )
    }
    const end = (): void => {
      if (!isOpen) return
      isOpen = false
      this.#openEnds.delete(ends())
      for (const from of ['client', 'server'] as const) {
        const rest = redactor?.end(from)
        if (rest) this.#write(() => connection.send(from, rest.bytes, rest.length))
      }
      this.#write(() => connection.close(closer))
    }
    this.#write(() => connection.open())
    return {
      ...transport,
      start: ({ onBytes, onClose, onEnd = onClose }) =>
        transport.start({
          onBytes: (bytes) => (pass('client', bytes), onBytes(bytes)),
          onEnd: () => ((closer = 'client'), onEnd()),
          onClose: (error) => (end(), onClose(error)),
        }),
      write: (bytes) => (pass('server', bytes), transport.write(bytes)),
      close: () => (end(), transport.close()),
    }
  }

  /** Throws if the file lacks something. */
  close(): void {
    if (this.#file !== undefined) closeSync(this.#file)
    this.#file = undefined
    if (this.#failure) throw this.#failure
  }

  /** After a start that failed, so that the file is not in the way of the next. */
  discard(): void {
    if (this.#file !== undefined) rmSync(this.#path, { force: true })
    this.#failure = undefined
    this.close()
  }

  /** No two packets have the same time, since a replay takes their order from it. */
  #nowMicros(): number {
    const now = Math.round((performance.timeOrigin + performance.now()) * 1000)
    return (this.#lastMicros = Math.max(now, this.#lastMicros + 1))
  }

  #write(blocksOf: () => Uint8Array[]): void {
    if (this.#file === undefined || this.#failure) return
    try {
      const bytes = join(blocksOf())
      writeFileSync(this.#file, bytes)
      this.#size += bytes.length
    } catch (cause) {
      const message = `the recording ${quote(this.#path, 200)} ends early, at ${this.#size} bytes: ${messageOf(cause)}`
      this.#failure = new Error(message, { cause })
      try {
        ftruncateSync(this.#file, this.#size)
      } catch {
        // Readers take a file that ends in mid-packet.
      }
      this.#onFailure(this.#failure)
    }
  }
}
