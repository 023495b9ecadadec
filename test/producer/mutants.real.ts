// Each mutant breaks one rule of the session, and the schedules must notice.

import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build } from 'rolldown'
import t from 'tap'
import { runSchedule } from './schedule.js'

const SOURCE = 'src/rsp/producer-session.ts'
const SCHEDULES = 6000

/** What it breaks, the text that it replaces, and the new text. */
const MUTANTS = [
  ['more than five in flight', 'MAX_IN_FLIGHT = 5', 'MAX_IN_FLIGHT = 7'],
  ['a first batch is not alone', 'if (goesAlone && partition.inFlight > 0) return []', ''],
  ['an idle producer counts as remembered', 'REMEMBERED_MS = 10_000', 'REMEMBERED_MS = 1e12'],
  ['a lost answer leaves no doubt', 'queued.isInDoubt ||= isInDoubt || failure === undefined', ''],
  ['no code leaves doubt', 'mayBeApplied(answer.error.errorCode, answer.baseOffset)', 'false'],
  ['a deposed leader leaves no doubt', 'errorCode, answer.baseOffset)', 'errorCode)'],
  ['a batch in doubt is stamped anew', ' && !windowOf(partition).some(mayBeInLog)', ''],
  ['a new epoch does not wait for old stamps', 'if (queued !== partition.queue[0]) return false', ''],
  ['sequences restart in the same epoch', 'if (partition.identity === this.#identity) this.#bumpEpoch()', ''],
  ['the epoch never runs out', 'MAX_EPOCH = 0x7fff', 'MAX_EPOCH = -1'],
  ["a follower's sequence error counts", 'queued.wentAlone && ', ''],
  ['an error fails the wrong batch', "severity === 'fail' && isFirst", "severity === 'fail'"],
  ['a duplicate is an error', " || name === 'DUPLICATE_SEQUENCE_NUMBER'", ''],
  ['halves share a sequence', 'nextSequence(firstSequence!, start)', 'firstSequence!'],
  [
    'a failed batch spares its transaction',
    'this.#dequeue(partition, error)\n    this.#failTransaction(error)',
    'this.#dequeue(partition, error)',
  ],
  ['a commit does not wait for batches', "phase === 'open' || this.#busy.size > 0", "phase === 'open'"],
  ['a commit drops its offsets', "phase === 'committing' && offsets.length > 0", 'false'],
  ['an abort trusts that nothing began', "transaction.hasBegun !== 'no'", "transaction.hasBegun === 'yes'"],
  ['a gap outlives its transaction', '(needsEpoch || (', '(false || ('],
  ['a lost request reaches the next transaction', 'hasLostRequest && this.#canBump', 'false'],
  ['a lost commit counts as not made', 'mayHaveCommitted ||= isInDoubt || isUnclear', 'mayHaveCommitted ||= isUnclear'],
  ['flow 2 keeps its epoch', 'if (this.#flow === 2) this.#identity', 'if (false) this.#identity'],
  ['a fenced producer starts afresh', '...(transaction && identity)', ''],
  ['a retry has no timer', 'this.#wakeBy(partition.retryAt)', ''],
]

// Inside the package, so that its `imports` resolve.
mkdirSync('.cache', { recursive: true })
const folder = mkdtempSync(resolve('.cache/mutants-'))
t.teardown(() => rmSync(folder, { recursive: true }))

async function firstFailure(name, from, to) {
  const transform = (code, path) => {
    if (resolve(path) !== resolve(SOURCE)) return undefined
    if (code.split(from).length !== 2) throw new Error(`the session does not have this exactly once: ${from}`)
    return `${code.replace(from, to)}\nexport { Versions } from '../frame/versions.js'`
  }
  const file = resolve(folder, `${name.replace(/\W/g, '-')}.mjs`)
  await build({
    input: SOURCE,
    external: (id) => !id.startsWith('.') && !id.endsWith('.ts'),
    plugins: [{ name, transform }],
    output: { file },
  })
  const mutant = await import(pathToFileURL(file).href)
  try {
    for (let seed = 0; seed < (from === to ? 100 : SCHEDULES); seed++) runSchedule(mutant, seed)
  } catch (error) {
    return error.message.split('\n')[0]
  }
}

t.test('the schedules find each mutant', { timeout: 600_000 }, async (t) => {
  t.equal(await firstFailure('none', 'MAX_IN_FLIGHT = 5', 'MAX_IN_FLIGHT = 5'), undefined, 'the control passes')
  for (const [name, from, to] of MUTANTS) {
    const failure = await firstFailure(name, from, to)
    t.ok(failure, `${name}: ${failure}`)
  }
})
