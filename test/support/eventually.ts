import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'

/** Brokers apply a change a moment after they answer. `look` throws until it is there. */
export async function eventually(look, isWorthRetrying = (_error) => true) {
  const deadline = Date.now() + 30_000
  for (;;) {
    try {
      return await look()
    } catch (error) {
      if (Date.now() > deadline || !isWorthRetrying(error)) throw error
      await sleep(20)
    }
  }
}

/** Waits out only the errors that Kafka calls retriable. */
export const retrying = (attempt) => eventually(attempt, (error) => error.retriable === true)

export async function becomes(t, look, expected, message) {
  await eventually(async () => assert.deepEqual(await look(), expected))
  t.pass(message)
}
