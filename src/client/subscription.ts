import { checkInt64, checkKeys } from '../codec/values.js'
import { checkSignal } from '../common/options.js'
import type { FetchBuffer } from './fetch-buffer.js'

/**
 * An endless iterator over one partition. It ends at `break` or `return()`, and when its client closes. A call of
 * `next()` confirms that the program has finished what it was given before, and automatic commits cover only that.
 */
export interface Subscription<Item> extends AsyncIterableIterator<Item> {
  /** Resolves to the start offset, once that is known. Every record that is published afterwards is delivered. */
  readonly ready: Promise<bigint>
  /**
   * Commits the offset after the last delivered record, or after the record `after`, for the option `groupId`. It
   * resolves to that offset.
   */
  commit(options?: { after?: { offset: bigint }; signal?: AbortSignal }): Promise<bigint>
  /** Ends the subscription. It rejects if the broker refuses the last automatic commit for good. */
  return(): Promise<IteratorResult<Item>>
}

const DONE = { done: true, value: undefined } as const

/** Not a generator, whose `return()` would wait for a pending `next()`, and so for a whole poll. */
export function subscriptionOf<Item>(buffer: FetchBuffer, take: () => Item): Subscription<Item> {
  let lastWaiting: Promise<unknown> | undefined

  async function afterRefill(earlier: Promise<unknown> | undefined): Promise<IteratorResult<Item>> {
    await earlier?.catch(() => {})
    return (await buffer.refill()) && buffer.hasRecords ? { done: false, value: take() } : DONE
  }

  const subscription: Subscription<Item> = {
    ready: buffer.ready,
    next() {
      buffer.confirm()
      if (lastWaiting === undefined && buffer.hasRecords) return Promise.resolve({ done: false, value: take() })
      const result: Promise<IteratorResult<Item>> = afterRefill(lastWaiting).finally(() => {
        if (lastWaiting === result) lastWaiting = undefined
      })
      return (lastWaiting = result)
    },
    async return() {
      await buffer.end()
      buffer.throwIfRefused()
      return DONE
    },
    async commit(options = {}) {
      const { after, signal } = checkKeys('options', options, ['after', 'signal'])
      return buffer.commit(
        after === undefined ? undefined : checkInt64('after.offset', after?.offset),
        checkSignal(signal),
      )
    },
    [Symbol.asyncIterator]: () => subscription,
  }
  return subscription
}
