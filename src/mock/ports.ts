import type { TlsOptions } from 'node:tls'
import { Listeners } from '../node/listeners.js'
import { MockConnection, type MockHost } from './connection.js'

/** Each broker's port. Opens and closes take effect in the order of their calls. */
export class MockPorts {
  readonly #address: string
  readonly #tls: TlsOptions | undefined
  readonly #host: MockHost
  readonly #open = new Map<number, Listeners>()
  #earlier: Promise<unknown> = Promise.resolve()

  constructor(address: string, tls: TlsOptions | undefined, host: MockHost) {
    this.#address = address
    this.#tls = tls
    this.#host = host
  }

  /** Gives the port. It does nothing to a broker's port that is open. */
  open(nodeId: number, port: number): Promise<number> {
    return this.#inTurn(async () => {
      if (this.#open.has(nodeId)) return port
      // A test may pause in a debugger, or open any number of connections.
      const listeners = new Listeners(
        this.#address,
        { tls: this.#tls, maxConnections: Infinity },
        Infinity,
        this.#host.onEvent,
      )
      const opened = await listeners.listen(
        port,
        (transport, client) => new MockConnection(transport, client, nodeId, this.#host).runner,
      )
      this.#open.set(nodeId, listeners)
      return opened
    })
  }

  /** With their connections. */
  close(isClosed: (nodeId: number) => boolean): Promise<void> {
    return this.#inTurn(async () => {
      const closing = [...this.#open].filter(([nodeId]) => isClosed(nodeId))
      await Promise.all(closing.map(([nodeId, listeners]) => (this.#open.delete(nodeId), listeners.close())))
    })
  }

  #inTurn<Result>(step: () => Promise<Result>): Promise<Result> {
    return (this.#earlier = this.#earlier.then(step, step))
  }
}
