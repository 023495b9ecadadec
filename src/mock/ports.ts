import { Listeners } from '../node/listeners.js'
import { MockConnection, type MockHost } from './connection.js'
import type { Listener, MockNode } from './listeners.js'

const closeAll = (ports: readonly Listeners[]): Promise<unknown> => Promise.all(ports.map((each) => each.close()))

/** Each broker's ports. Opens and closes take effect in the order of their calls. */
export class MockPorts {
  readonly #host: MockHost
  readonly #open = new Map<number, Listeners[]>()
  #earlier: Promise<unknown> = Promise.resolve()

  constructor(host: MockHost) {
    this.#host = host
  }

  /** Opens all of a broker's listeners, or none. It does nothing if they are open. */
  open({ nodeId, listeners }: MockNode): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#open.has(nodeId)) return
      const opened: Listeners[] = []
      try {
        for (const listener of listeners) opened.push(await this.#listen(nodeId, listener))
      } catch (error) {
        await closeAll(opened)
        throw error
      }
      this.#open.set(nodeId, opened)
    })
  }

  /** With their connections. */
  close(isClosed: (nodeId: number) => boolean): Promise<void> {
    return this.#inTurn(async () => {
      const closing = [...this.#open].filter(([nodeId]) => isClosed(nodeId))
      await closeAll(closing.flatMap(([nodeId, ports]) => (this.#open.delete(nodeId), ports)))
    })
  }

  async #listen(nodeId: number, listener: Listener): Promise<Listeners> {
    const { address, advertised, security } = listener
    // A test may pause in a debugger, or open any number of connections.
    const options = { tls: security.tls, maxConnections: Infinity }
    const port = new Listeners(address.host, options, Infinity, this.#host.onEvent)
    address.port = await port.listen(
      address.port,
      (transport, client) => new MockConnection(transport, client, nodeId, listener, this.#host).runner,
    )
    advertised.port ||= address.port
    return port
  }

  #inTurn<Result>(step: () => Promise<Result>): Promise<Result> {
    return (this.#earlier = this.#earlier.then(step, step))
  }
}
