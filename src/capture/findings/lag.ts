// Consumers that fall further and further behind.

import { quote } from '../../codec/describe.js'
import type { OffsetReading } from '../progress.js'
import type { Finding } from './finding.js'
import { LASTING_MS, PartitionTable, groupsOf, periodOf, short, sumOf, unique } from './rule.js'
import type { Client, Context, Draft } from './rule.js'
import type { StuckOffsets } from './stuck-offsets.js'
import { capitalized, clientsText, numberText, periodText, topicsText } from './wording.js'

interface Sample {
  time: number
  position: number
  logEnd: number
}

/** From when a reader was first seen behind, to its largest lag. */
interface Climb {
  first: Sample
  peak: Sample
}

/** A group by its commits, or a connection by its fetches. */
interface Reader {
  client: Client
  groupId: string | undefined
  /** It is changed in place, since a new object for each Fetch would keep the garbage collector busy. */
  latest: Sample
  /** The log end at a recent sample, and at the one before it. The reader should have reached the second. */
  mark: { time: number; logEnd: number; due: number }
  current?: Climb
  worstEnded?: Climb
}

interface Partition {
  logEnd: number
  logEndAt: number
  /** By group id or connection id. */
  readers: Map<string | number, Reader>
}

const MAX_READERS = 256
/** A reader that is no more than this behind has caught up. */
const GRACE_MS = 1000
const STALLED_MS = 10_000
/** In all of a consumer's partitions together. */
const MIN_GROWTH = 50
/** Of what was written meanwhile. Less is a consumer that keeps pace. */
const MIN_UNREAD_SHARE = 0.1

const lagOf = ({ logEnd, position }: Sample): number => logEnd - position
const growthOf = (climb: Climb | undefined): number => (climb ? lagOf(climb.peak) - lagOf(climb.first) : 0)

function isLasting(climb: Climb | undefined): climb is Climb {
  if (climb === undefined) return false
  const { first, peak } = climb
  return peak.time - first.time >= LASTING_MS && growthOf(climb) >= (peak.logEnd - first.logEnd) * MIN_UNREAD_SHARE
}

function addSample(reader: Reader, sample: Sample): void {
  const { latest, mark, current } = reader
  if (sample.time - mark.time >= GRACE_MS)
    [mark.time, mark.due, mark.logEnd] = [sample.time, mark.logEnd, sample.logEnd]
  const hasCaughtUp = sample.position >= Math.min(sample.logEnd, mark.due)
  ;[latest.time, latest.position, latest.logEnd] = [sample.time, sample.position, sample.logEnd]
  if (current === undefined || hasCaughtUp || lagOf(sample) < lagOf(current.first)) {
    if (isLasting(current) && growthOf(current) > growthOf(reader.worstEnded)) reader.worstEnded = current
    reader.current = hasCaughtUp ? undefined : { first: sample, peak: sample }
  } else if (lagOf(sample) > lagOf(current.peak)) current.peak = sample
}

/** A member that has stopped fetching gives no samples. At best, it has read all that its last Fetch showed. */
function stallOf({ client, groupId, latest }: Reader, { logEnd, logEndAt }: Partition): Climb | undefined {
  if (groupId !== undefined || latest.logEnd === Infinity || client.movedAt > latest.time) return undefined
  const time = Math.min(client.heardAt, logEndAt)
  if (time - client.fetchedAt < STALLED_MS) return undefined
  return { first: { ...latest, position: latest.logEnd }, peak: { time, position: latest.logEnd, logEnd } }
}

/** A reader's lag on one partition. */
interface Behind extends Climb {
  place: [topic: string, partition: number]
  client: Client
  /** By its commits, or because its client is in just one group. */
  groupId: string | undefined
  isCommitted: boolean
  /** Most of the lag that it gained is gone again. */
  hasEnded: boolean
}

function behindIn(state: Partition, place: Behind['place']): Behind[] {
  const behind = [...state.readers.values()].flatMap((reader): Behind[] => {
    const { client, groupId, current, latest } = reader
    const stall = stallOf(reader, state)
    const climb = isLasting(current) ? current : (stall ?? reader.worstEnded)
    if (climb === undefined) return []
    const hasEnded = climb === current ? lagOf(climb.peak) - lagOf(latest) > growthOf(climb) / 2 : climb !== stall
    const onlyGroup = client.groupIds.size === 1 ? [...client.groupIds][0] : undefined
    return [{ ...climb, place, client, groupId: groupId ?? onlyGroup, isCommitted: groupId !== undefined, hasEnded }]
  })
  // Where commits show the lag, the fetches of the group's members would only repeat it.
  const byCommits = behind.filter(({ isCommitted }) => isCommitted)
  const isRepeat = (client: Client): boolean => byCommits.some(({ groupId }) => client.groupIds.has(groupId!))
  return behind.filter(({ client, isCommitted }) => isCommitted || !isRepeat(client))
}

export class Lag {
  readonly #context: Context
  readonly #stuckOffsets: StuckOffsets
  readonly #partitions: PartitionTable<Partition>

  constructor(context: Context, stuckOffsets: StuckOffsets) {
    this.#context = context
    this.#stuckOffsets = stuckOffsets
    this.#partitions = new PartitionTable(context, () => ({ logEnd: -1, logEndAt: 0, readers: new Map() }))
  }

  add(readings: OffsetReading[], client: Client, connectionId: number): void {
    // A Fetch is measured against the log end that its own response tells.
    this.addLogEnds(readings)
    for (const reading of readings)
      if (reading.kind === 'fetched' || reading.kind === 'committed') this.#addPosition(reading, client, connectionId)
  }

  addLogEnds(readings: OffsetReading[]): void {
    for (const { kind, topic, partition, offset, time } of readings) {
      const state = kind === 'logEnd' ? this.#partitions.of(topic, partition) : undefined
      if (state === undefined) continue
      state.logEnd = Math.max(state.logEnd, offset)
      state.logEndAt = time
    }
  }

  /** Where groups committed, and the log's end is not known. */
  unknown(): Pick<Finding, 'groupIds' | 'topics'> {
    const blind = [...this.#partitions]
      .filter(({ state }) => state.logEnd < 0)
      .flatMap(({ topic, partition, state }) =>
        [...state.readers.values()].flatMap(({ groupId }) =>
          groupId === undefined ? [] : [{ topic, partition, groupId }],
        ),
      )
    return {
      groupIds: unique(blind.map(({ groupId }) => groupId)),
      topics: this.#context.topicsOf(blind.map(({ topic, partition }) => [topic, partition])),
    }
  }

  drafts(): Draft[] {
    const behind = [...this.#partitions].flatMap(({ topic, partition, state }) => behindIn(state, [topic, partition]))
    return groupsOf(behind, ({ groupId, client }) => JSON.stringify(groupId ?? [client.clientId])).flatMap(
      (all): Draft[] => {
        const hasEnded = all.every((part) => part.hasEnded)
        const current = all.filter((part) => part.hasEnded === hasEnded)
        const parts = groupsOf(current, ({ place }) => place.join()).map(([first]) => first)
        const growth = sumOf(parts, growthOf)
        if (growth < MIN_GROWTH) return []
        const [{ groupId }] = parts
        const clientIds = unique(all.map(({ client }) => client.clientId))
        const topics = this.#context.topicsOf(parts.map(({ place }) => place))
        const { start, end } = periodOf(parts.map(({ first, peak }) => ({ start: first.time, end: peak.time })))
        const lagBefore = sumOf(parts, ({ first }) => lagOf(first))
        const written = sumOf(parts, ({ first, peak }) => peak.logEnd - first.logEnd)
        const measuredBy = parts.some((part) => part.isCommitted) ? 'committed' : 'fetched'
        const subject = groupId === undefined ? clientsText(clientIds) : `group ${quote(groupId)}`
        const sentence =
          `${capitalized(subject)}${groupId === undefined ? '' : ` (${clientsText(clientIds)})`} ` +
          `${hasEnded ? 'fell' : 'is falling'} behind on ${topicsText(topics)}: its lag grew from ${numberText(lagBefore)} ` +
          `to ${numberText(lagBefore + growth)} ${periodText(start, end)}, as it ${measuredBy} ` +
          `${numberText(Math.max(0, written - growth))} records while ${numberText(written)} were written` +
          `${hasEnded ? ', and later shrank again' : ''}.`
        return [
          {
            kind: 'growingLag',
            severity: hasEnded ? 'notice' : 'warning',
            sentence,
            start,
            end,
            clientIds,
            topics,
            groupIds: groupId === undefined ? [] : [groupId],
            subject,
            cause: '',
            weight: growth,
            evidence: { measuredBy, lagBefore, lagAfter: lagBefore + growth, hasEnded },
          },
        ]
      },
    )
  }

  #addPosition({ topic, partition, offset, time, groupId }: OffsetReading, client: Client, connectionId: number): void {
    const state = this.#partitions.of(topic, partition)
    if (state === undefined) return
    groupId &&= short(groupId)
    this.#context.removeOldest(state.readers, MAX_READERS, ({ latest }) => latest.time)
    const reader = this.#context.entry(state.readers, groupId ?? connectionId, (): Reader => ({
      client,
      groupId,
      latest: { time: -Infinity, position: 0, logEnd: Infinity },
      mark: { time: -Infinity, logEnd: Infinity, due: Infinity },
      current: undefined,
      worstEnded: undefined,
    }))
    if (reader === undefined || state.logEnd < 0) return
    reader.client = client
    // Behind an open transaction, a read_committed consumer is not to blame.
    const heldAt = client.isReadCommitted === false ? undefined : this.#stuckOffsets.heldAt(topic, partition)
    const logEnd = heldAt ?? state.logEnd
    // Against a log end from before the previous sample, any lag would seem to shrink.
    const isFresh = state.logEndAt > reader.latest.time
    if (isFresh || offset >= logEnd) addSample(reader, { time, position: offset, logEnd })
  }
}
