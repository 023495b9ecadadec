// Takes a schedule's actions one by one, and collects the differences.

import type { Cluster } from '../cluster/cluster.js'
import { printable } from '../codec/describe.js'
import { backoffMs } from '../common/retry.js'
import { waitAtMost } from '../common/timers.js'
import { factsOf } from '../facts/apis.js'
import type { Struct } from '../inspect/fields.js'
import { metadata } from '../req/metadata.js'
import { DescribeTransactions } from '../schemas/codecs/DescribeTransactions.js'
import { describeTransactions } from '../req/transaction-admin.js'
import { compareAnswers, type Found, type ReplayContext } from './compare.js'
import { IdPairs } from './id-pairs.js'
import { idKindOf } from './overlooked.js'
import type { LeftOut, ReplayDifference } from './report.js'
import { isHeld, type Action } from './schedule.js'
import type { Outcome, Sender } from './sender.js'
import type { Request, Step } from './steps.js'
import { Translator, UnknownProducer } from './translator.js'

export interface PlayerSettings extends Omit<ReplayContext, 'counterpartOf'> {
  settleTimeoutMs: number
  signal: AbortSignal | undefined
}

const BACKOFF = { initialMs: 5, maxMs: 250, random: Math.random }
/** Nothing says when a request that is held has reached its coordinator, and the next may depend on that. */
const ARRIVAL_MS = 100

/** Partitions change one by one, so a read may have seen each of them in another state. */
function inBoth(earlier: readonly Found[] | undefined, later: Found[]): Found[] {
  if (earlier === undefined) return later
  const entries = new Set(earlier.map(({ entry }) => entry))
  const outers = (entry: string): string[] => ['', entry.split('.')[0], entry]
  const around = new Set([...entries].flatMap(outers))
  return later.filter(({ entry }) => around.has(entry) || outers(entry).some((outer) => entries.has(outer)))
}

export class Player {
  readonly differences: ReplayDifference[] = []
  readonly leftOut: LeftOut[] = []
  compared = 0
  readonly #sender: Sender
  readonly #settings: PlayerSettings
  readonly #translator: Translator
  readonly #openReads = new Set<Step>()
  /** For each read that was tried, what has differed in every try. */
  readonly #stillDiffering = new Map<Step, Found[]>()
  readonly #held = new Map<Step, Promise<void>>()
  /** What the cluster has had its time for once, and is not waited for again. */
  readonly #lasting = new Set<string>()
  /** By member, the last assignment that a heartbeat brought. */
  readonly #assignments = new Map<unknown, unknown>()
  #lastWriteAt = -Infinity

  constructor(sender: Sender, settings: PlayerSettings) {
    this.#sender = sender
    this.#settings = settings
    this.#translator = new Translator(settings.recordedNodeIds, settings.replayedNodeIds)
  }

  async take(action: Action): Promise<void> {
    const { step } = action
    if (action.type === 'open') this.#openReads.add(step)
    else if (action.type === 'close') await this.#orLeaveOut(step, () => this.#closeRead(step))
    else if (action.type === 'write') {
      for (const read of [...this.#openReads, ...action.earlierViews]) await this.#tryEarly(read)
      const writing = this.#orLeaveOut(step, () => this.#write(step))
      if (!isHeld(step)) return writing
      this.#held.set(step, writing)
      await waitAtMost(ARRIVAL_MS, undefined, writing)
    } else await this.#held.get(step)
  }

  async #orLeaveOut(step: Step, work: () => Promise<void>): Promise<void> {
    try {
      await work()
    } catch (error) {
      if (!(error instanceof UnknownProducer)) throw error
      this.leftOut.push({ ...step.recorded, reason: 'UNKNOWN_ID' })
    }
  }

  async #tryEarly(read: Step): Promise<void> {
    if (this.#stillDiffering.get(read)?.length === 0) return
    const unknownTopicIds = new Set<string>()
    try {
      const request = this.#translator.translate(read.request, unknownTopicIds)
      // Offsets stay unstable until a later write ends their transaction.
      if (unknownTopicIds.size === 0) await this.#tryRead(read, request, request.body.requireStable === true)
    } catch (error) {
      if (!(error instanceof UnknownProducer)) throw error
    }
  }

  /** Gives the ids that the answer paired. They are kept only if it is the recorded one. */
  async #tryRead(read: Step, request: Request, isOnce = false): Promise<IdPairs> {
    const ids = new IdPairs(this.#translator.ids)
    const found = this.#compare(read, read.answer!, await this.#sender.send(read, request, isOnce), ids)
    if (found.length === 0) ids.commit()
    this.#stillDiffering.set(read, inBoth(this.#stillDiffering.get(read), found))
    return ids
  }

  async #closeRead(read: Step): Promise<void> {
    this.#openReads.delete(read)
    if (this.#stillDiffering.get(read)?.length !== 0) {
      const request = await this.#translate(read)
      // A Metadata request may create a topic.
      if (request.body.allowAutoTopicCreation) this.#lastWriteAt = performance.now()
      let ids: IdPairs | undefined
      await this.#settle(async () => {
        ids = await this.#tryRead(read, request)
        return kindsOf(read, this.#stillDiffering.get(read)!)
      })
      ids!.commit()
    }
    this.#report(read, this.#stillDiffering.get(read)!)
    this.#stillDiffering.delete(read)
  }

  async #write(step: Step): Promise<void> {
    const { answer } = step
    const request = await this.#translate(step)
    let outcome = await this.#sender.send(step, request)
    this.#lastWriteAt = performance.now()
    if (answer === undefined) {
      if (outcome instanceof Error && !isHeld(step)) this.#report(step, [failureOf(outcome)])
      return
    }
    if (isBody(outcome) && 'heartbeatIntervalMs' in outcome && 'assignment' in outcome)
      outcome = await this.#awaitAssignment(step, request, outcome)
    this.#report(step, this.#compare(step, answer, outcome, this.#translator.ids))
    if (isBody(outcome)) this.#translator.learnEpochs(step.request, answer, outcome)
    if (request.api.name === 'EndTxn') await this.#awaitMarkers(step)
  }

  /** A coordinator sends an assignment once, and when it has it. So the member heartbeats until it has the recorded one. */
  async #awaitAssignment(step: Step, request: Request, first: Struct): Promise<Outcome> {
    const { assignment } = step.answer as { assignment: { topicPartitions: unknown[] } | null }
    const isPending = !assignment || (request.body.memberEpoch === 0 && assignment.topicPartitions.length === 0)
    const memberId = first.memberId || request.body.memberId
    let last: Outcome
    await this.#settle(async () => {
      const { memberEpoch } = (last ?? first) as Struct
      last = last
        ? await this.#sender.send(step, { ...request, body: { ...request.body, memberId, memberEpoch } })
        : first
      if (!isBody(last) || last.errorCode) return []
      if (last.assignment) this.#assignments.set(memberId, last.assignment)
      last = { ...last, assignment: isPending ? assignment : (this.#assignments.get(memberId) ?? null) }
      const found = this.#compare(
        step,
        { assignment },
        { assignment: last.assignment },
        new IdPairs(this.#translator.ids),
      )
      return kindsOf(step, found)
    })
    return last
  }

  /** Otherwise a later record could pass a marker, and take its offset. */
  async #awaitMarkers({ recorded, request }: Step): Promise<void> {
    const cluster = await this.#sender.clusterOf(recorded.clientId)
    const versions = await cluster.versions()
    if (versions.range(DescribeTransactions) === undefined) return
    const asking = describeTransactions(versions, [request.body.transactionalId as string])
    await this.#settle(async () => {
      const described = await cluster.send(asking, { signal: this.#settings.signal }).catch(() => undefined)
      return described?.body.transactionStates[0]?.transactionState.startsWith('Prepare') ? ['markers'] : []
    })
  }

  async #translate(step: Step): Promise<Request> {
    const unknownTopicIds = new Set<string>()
    const request = this.#translator.translate(step.request, unknownTopicIds)
    if (unknownTopicIds.size === 0) return request
    const cluster = await this.#sender.clusterOf(step.recorded.clientId)
    for (const topicId of unknownTopicIds) await this.#lookUpTopic(cluster, topicId)
    return this.#translator.translate(step.request)
  }

  /** A capture may use a topic's id before an answer in it gives the name. */
  async #lookUpTopic(cluster: Cluster, recordedId: string): Promise<void> {
    const { topicNames, signal } = this.#settings
    const name = topicNames.get(recordedId)
    if (name === undefined) return
    await this.#settle(async () => {
      const looked = await cluster.send((versions) => metadata(versions, [name]), { signal }).catch(() => undefined)
      const topicId = looked?.body.topics[0]?.topicId
      const isPaired = idKindOf('topicId', topicId) && this.#translator.ids.pair('topic', recordedId, topicId)
      return isPaired ? [] : ['topic id']
    })
  }

  /** Repeats `attempt` while it names something that may still change after the last write. */
  async #settle(attempt: () => Promise<string[]>): Promise<void> {
    const { settleTimeoutMs, signal } = this.#settings
    for (let tries = 0; ; tries++) {
      const unsettled = await attempt()
      if (unsettled.every((kind) => this.#lasting.has(kind))) return
      if (performance.now() >= this.#lastWriteAt + settleTimeoutMs) {
        if (tries > 0) for (const kind of unsettled) this.#lasting.add(kind)
        return
      }
      await waitAtMost(backoffMs(BACKOFF, tries), signal)
      signal?.throwIfAborted()
    }
  }

  #compare({ request: { api }, answeredAt }: Step, recorded: Struct, outcome: Outcome, ids: IdPairs): Found[] {
    if (outcome instanceof Error) return [failureOf(outcome)]
    return compareAnswers(api, recorded, outcome!, {
      ids,
      recordedAt: answeredAt,
      replay: { ...this.#settings, counterpartOf: this.#translator.counterpartOf },
      isShare: factsOf(api).goesTo === 'all' && this.#settings.recordedNodeIds.length > 1,
    })
  }

  #report({ recorded }: Step, found: readonly Found[]): void {
    this.compared++
    for (const { entry: _, ...difference } of found) this.differences.push({ ...recorded, ...difference })
  }
}

const isBody = (outcome: Outcome): outcome is Struct => outcome !== undefined && !(outcome instanceof Error)

const failureOf = ({ message }: Error): Found => ({ path: '', entry: '', replayed: printable(message) })

/** The same text for differences at the same field of any item. */
const kindsOf = ({ recorded }: Step, found: readonly Found[]): string[] =>
  found.map(({ path }) => `${recorded.api} ${path.replace(/\d+/g, '')}`)
