// SCHEDULES=100000 makes a longer run.

import * as library from 'kafka-wire'
import t from 'tap'
import { runSchedule } from './schedule.js'

const SCHEDULES = Number(process.env.SCHEDULES ?? 3000)

t.test(`${SCHEDULES} seeded schedules lose, repeat and reorder nothing, and show no aborted record`, async (t) => {
  const seen = new Set()
  for (let seed = 0; seed < SCHEDULES; seed++) for (const name of runSchedule(library, seed)) seen.add(name)
  const events = ['written', 'failed', 'abortable', 'committed', 'aborted', 'stopped']
  const errors = ['OUT_OF_ORDER_SEQUENCE_NUMBER', 'UNKNOWN_PRODUCER_ID', 'PRODUCER_FENCED', 'TRANSACTION_ABORTABLE']
  const cases = ['five in flight', 'in doubt', 'split', 'forgotten', 'new producer id', 'may have committed', 'TIMEOUT']
  for (const name of [...events, ...errors, ...cases]) t.ok(seen.has(name), `some had: ${name}`)
})
