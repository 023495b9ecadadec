// A last stable offset that stands still while the log grows.

import { quote } from '../../codec/describe.js'
import type { CapturedExchange } from '../events.js'
import { forEachAnswered, type OffsetReading } from '../progress.js'
import { bodyOf } from '../read-frames.js'
import { LASTING_MS, PartitionTable, groupsOf, periodOf, short, unique } from './rule.js'
import type { Client, Context, Draft, Place } from './rule.js'
import { clientsText, durationText, numberText, periodText, topicsText } from './wording.js'

/** A time in which the last stable offset stayed at `offset`, below the high watermark. */
interface Stand {
  offset: number
  start: number
  end: number
  logEndBefore: number
  logEndAfter: number
  transactionalId: string | null
  /** The `read_committed` consumers that it held up. */
  waiting: Set<Client>
}

interface Partition {
  highWatermark: number
  lastStable: number
  current?: Stand
  longestEnded?: Stand
  /** The first transactional batches at or above the last stable offset. */
  batches: { offset: number; transactionalId: string }[]
}

/** A transaction that did end is a finding only if it took this long, which is half of the default timeout. */
const LONG_TRANSACTION_MS = 30_000
const MAX_BATCHES = 4
const MAX_WAITING = 16

const durationOf = (stand: Stand | undefined): number => (stand ? stand.end - stand.start : 0)
const hasGrown = (stand: Stand | undefined): boolean => stand !== undefined && stand.logEndAfter > stand.logEndBefore

/** Some applications always have long transactions, so the current one must also be long for its partition. */
function stuckStandOf({ current, longestEnded }: Partition): Stand | undefined {
  const limitMs = Math.min(LONG_TRANSACTION_MS, Math.max(LASTING_MS, 2 * durationOf(longestEnded)))
  if (hasGrown(current) && durationOf(current) >= limitMs) return current
  return hasGrown(longestEnded) && durationOf(longestEnded) >= LONG_TRANSACTION_MS ? longestEnded : undefined
}

export class StuckOffsets {
  readonly #context: Context
  readonly #partitions: PartitionTable<Partition>

  constructor(context: Context) {
    this.#context = context
    this.#partitions = new PartitionTable(context, () => ({ highWatermark: -1, lastStable: -1, batches: [] }))
  }

  add(exchange: CapturedExchange, client: Client, readings: OffsetReading[]): void {
    const api = exchange.request.api?.name
    // What a Produce appended may be above the high watermark, which holds the last stable offset back too.
    if (api === 'Produce') return this.#addBatches(exchange)
    for (const { kind, topic, partition, offset, time } of readings) {
      const state = kind === 'logEnd' || kind === 'lastStable' ? this.#partitions.of(topic, partition) : undefined
      if (state === undefined) continue
      if (kind === 'logEnd') state.highWatermark = Math.max(state.highWatermark, offset)
      else addLastStable(state, offset, time, api === 'Fetch' && client.isReadCommitted ? client : undefined)
    }
  }

  /** The last stable offset, while a transaction holds it back. */
  heldAt(topic: string, partition: number): number | undefined {
    return this.#partitions.of(topic, partition)?.current?.offset
  }

  drafts(): Draft[] {
    const stuck = [...this.#partitions].flatMap(({ topic, partition, state }) => {
      const stand = stuckStandOf(state)
      return stand ? [{ ...stand, topic, partition, hasEnded: stand !== state.current }] : []
    })
    stuck.sort((a, b) => b.logEndAfter - b.offset - (a.logEndAfter - a.offset))
    return groupsOf(stuck, ({ topic, hasEnded }) => `${hasEnded} ${topic}`).map((stands) => {
      const [{ partition, offset, logEndBefore, logEndAfter, transactionalId, hasEnded, ...worst }] = stands
      const topics = this.#context.topicsOf(stands.map((stand): Place => [stand.topic, stand.partition]))
      const waiting = stands.flatMap((stand) => [...stand.waiting])
      const clientIds = unique(waiting.map(({ clientId }) => clientId))
      const subject = topicsText(topics)
      const transaction = transactionalId === null ? 'An open transaction' : `Transaction ${quote(transactionalId)}`
      const where = stands.length > 1 ? ` of partition ${partition}` : ''
      return {
        kind: 'stuckTransaction',
        severity: hasEnded || waiting.length === 0 ? 'warning' : 'critical',
        sentence:
          `${transaction} ${hasEnded ? 'blocked' : 'blocks'} ` +
          `${waiting.length > 0 ? `read_committed ${clientsText(clientIds)}` : 'any read_committed consumer'} on ${subject}: ` +
          `the last stable offset${where} stood at ${numberText(offset)} for ${durationText(worst.end - worst.start)}, ` +
          `${periodText(worst.start, worst.end)}, while the log grew from ${numberText(logEndBefore)} to ${numberText(logEndAfter)}.`,
        ...periodOf(stands),
        clientIds,
        groupIds: unique(waiting.flatMap(({ groupIds }) => [...groupIds])),
        topics,
        subject,
        cause: String(hasEnded),
        weight: logEndAfter - offset,
        evidence: { partition, lastStableOffset: offset, logEndBefore, logEndAfter, transactionalId, hasEnded },
      }
    })
  }

  #addBatches({ request, response }: CapturedExchange): void {
    const { transactionalId, topicData } = bodyOf(request) ?? {}
    if (typeof transactionalId !== 'string') return
    forEachAnswered(topicData, bodyOf(response)?.responses, (topic, partition, _, result) => {
      const batches = result?.errorCode === 0 ? this.#partitions.of(topic, partition)?.batches : undefined
      if (batches && batches.length < MAX_BATCHES)
        batches.push({ offset: Number(result!.baseOffset), transactionalId: short(transactionalId) })
    })
  }
}

function addLastStable(state: Partition, offset: number, time: number, waiting: Client | undefined): void {
  // A follower's may be behind.
  if (offset < state.lastStable) return
  if (offset > state.lastStable) {
    if (durationOf(state.current) > durationOf(state.longestEnded)) state.longestEnded = state.current
    if (state.batches.length > 0) state.batches = state.batches.filter((batch) => batch.offset >= offset)
    state.current = undefined
    state.lastStable = offset
  }
  const { highWatermark } = state
  if (offset >= highWatermark) return
  const stand = (state.current ??= {
    offset,
    start: time,
    end: time,
    logEndBefore: highWatermark,
    logEndAfter: highWatermark,
    transactionalId: null,
    waiting: new Set(),
  })
  stand.end = Math.max(stand.end, time)
  stand.logEndAfter = highWatermark
  stand.transactionalId ??= state.batches.find((batch) => batch.offset === offset)?.transactionalId ?? null
  if (waiting && stand.waiting.size < MAX_WAITING) stand.waiting.add(waiting)
}
