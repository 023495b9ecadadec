import { KafkaWireError } from '../codec/errors.js'
import { Fifo } from '../common/fifo.js'

/** Something that waits for its turn. Just one of its methods is called, once. */
export interface Waiter {
  go(): void
  reject(error: unknown): void
}

/** One request's place in the order in which requests go to the broker. */
export interface Turn {
  /** Undefined once the turn has come. */
  waiting: Waiter[] | undefined
  state: 'open' | 'released' | 'failed'
}

/** Filters run side by side. This holds back what a later one sends, until each earlier one has sent or answered. */
export class SendOrder {
  /** Hears that no turn is left. */
  onEmpty: (() => void) | undefined
  readonly #turns = new Fifo<Turn>()
  #isAdvancing = false
  #hasFailed = false

  get isEmpty(): boolean {
    return this.#turns.length === 0
  }

  /** A request may go straight to the broker. */
  get isOpen(): boolean {
    return this.isEmpty && !this.#hasFailed
  }

  open(): Turn {
    const turn: Turn = { waiting: this.isOpen ? undefined : [], state: 'open' }
    this.#turns.push(turn)
    return turn
  }

  /** Later turns go on waiting until this one is released. */
  enqueue(turn: Turn, waiter: Waiter): void {
    if (turn.waiting === undefined) return waiter.go()
    turn.waiting.push(waiter)
    if (this.#hasFailed) refuseAll(turn)
  }

  /** After a failure nothing later is sent, since that would leave a gap in what the client wrote. */
  release(turn: Turn, state: 'released' | 'failed' = 'released'): void {
    if (turn.state !== 'failed') turn.state = state
    if (this.#isAdvancing) return
    this.#isAdvancing = true
    for (let first; (first = this.#turns.first) !== undefined; this.#turns.shift()) {
      if (this.#hasFailed) refuseAll(first)
      else beginTurn(first)
      if (first.state === 'open') break
      this.#hasFailed ||= first.state === 'failed'
    }
    this.#isAdvancing = false
    if (this.isEmpty) this.onEmpty?.()
  }
}

function beginTurn(turn: Turn): void {
  const { waiting = [] } = turn
  turn.waiting = undefined
  for (const { go } of waiting) go()
}

function refuseAll({ waiting }: Turn): void {
  for (const { reject } of waiting!.splice(0))
    reject(
      new KafkaWireError('CONNECTION_CLOSED', 'the request was not sent, since an earlier one closed the connection'),
    )
}
