// One `send`. It goes in rounds: each finds the brokers of the parts that are still pending, sends to them side by
// side, and sorts the answers into those that are final, those that have failed, and those to send again.

import { EncodeError, invalidValue } from '../codec/errors.js'
import { FOR_ANY_VERSION } from '../codec/filler.js'
import { stepsOf } from '../codec/message.js'
import { addressText, type Address } from '../common/address.js'
import { messageOf } from '../common/message-of.js'
import { retry } from '../common/retry.js'
import { Scope, untilAborted } from '../common/scope.js'
import type { Driver } from '../conn/driver.js'
import { ConnectionError } from '../conn/errors.js'
import { factsOf, type ApiFacts } from '../facts/apis.js'
import type { EncodableRequest } from '../frame/encode.js'
import { expectsResponse } from '../frame/request.js'
import { errorResponse } from '../inspect/error-response.js'
import type { Struct } from '../inspect/fields.js'
import { nextPageOf } from '../rewrite/pages.js'
import { placeListOf, type PlaceList } from '../rewrite/split-request.js'
import { newLeaderOf, type Broker } from '../rsp/common.js'
import { firstError } from '../rsp/errors.js'
import { noteBrokersOfLogDirs } from '../rsp/log-dirs.js'
import { ErrorCode, isRetriable } from '../schemas/errors.js'
import { destinationsOf, isInSession, splitByKeys, type Destination } from './destinations.js'
import type { Directory, Target } from './directory.js'
import { forEachEntry, joinResponses, layoutOf } from './entries.js'
import { SendError, hasErrorCode, isTransient } from './errors.js'
import type { Lane, PooledConnection } from './pool.js'
import { codesIn, effectOf, hasErrors, judgeResponse, type Verdict } from './verdicts.js'
import { askEveryBroker } from './whole-list.js'
import { Turn } from './write-order.js'

export interface CallSettings {
  nodeId: number | 'any' | undefined
  signal: AbortSignal | undefined
  timeoutMs: number | undefined
  resends: boolean
  calledAt: number
}

export interface Answer {
  nodeId: number
  request: EncodableRequest
  body: object | undefined
}

/** A part of the request that has no final answer. */
interface Part {
  request: EncodableRequest
  /** An attempt so far may have been applied. */
  mayHaveBeenApplied: boolean
  /** How the last attempt ended. */
  error?: unknown
  body?: object
}

const UNKNOWN_TOPIC_CODES: readonly number[] = [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, ErrorCode.UNKNOWN_TOPIC_ID]
const CREATIONS: readonly string[] = ['CreateTopics', 'CreatePartitions']
const NO_NODE = -1

function refusalOf(request: EncodableRequest, errorCode: number): object {
  return stepsOf(request.api.response).fill(
    errorResponse(request, errorCode) as never,
    request.version,
    FOR_ANY_VERSION,
  )
}

/** A broker closes the connection at a version that it lacks, which would pass for a transient failure. */
function checkVersion({ api, version }: EncodableRequest, { versions }: Driver, broker: Address): void {
  const range = versions.rangeOfKey(api.key)
  if (range !== undefined && version >= range[0] && version <= range[1]) return
  const has =
    range === undefined ? `lacks ${api.name}` : `has ${api.name} v${range[0]} to v${range[1]}, not v${version}`
  throw new EncodeError('UNSUPPORTED_VERSION', `the broker at ${addressText(broker)} ${has}`)
}

export class Call {
  readonly #directory: Directory
  readonly #request: EncodableRequest
  readonly #facts: ApiFacts
  readonly #settings: CallSettings
  readonly #answers: Answer[] = []
  readonly #failed: Part[] = []
  #pending: Part[] = []
  #turn: Turn | undefined
  /** How many parts have not yet been handed to a connection. It is used only without resends. */
  #unsent = 1
  #scope: Scope | undefined
  #scopeSince: number
  #throttleTimeMs = 0
  #hasSent = false

  constructor(directory: Directory, request: EncodableRequest, settings: CallSettings) {
    this.#directory = directory
    this.#request = request
    this.#facts = factsOf(request.api)
    this.#settings = settings
    this.#scopeSince = settings.calledAt
  }

  async run(lastTurns: Map<string, Turn>): Promise<{ request: EncodableRequest; body: unknown; parts: Answer[] }> {
    const request = this.#request
    const whole: Part = { request, mayHaveBeenApplied: false }
    const destinations = this.#destinationsOf(request)
    const ordered = this.#facts.isOrdered && placeListOf(request.api.request, request.version)
    // Without resends, a write that nothing is ahead of, and that a connection takes at once, needs no turn.
    const early = !this.#settings.resends && lastTurns.size === 0 ? this.#attempt(whole, destinations) : undefined
    if (ordered && this.#unsent > 0) this.#turn = new Turn(lastTurns, this.#orderKeys(ordered))
    try {
      if (this.#turn?.ready === undefined || (await this.#awaitTurn(whole)))
        await (early ?? this.#attempt(whole, destinations))
      if (this.#pending.length > 0) await this.#retryPending()
    } finally {
      this.#scope?.release()
      this.#turn?.end(this.#failed.length === 0)
      if (CREATIONS.includes(request.api.name)) this.#directory.createdAt = performance.now()
    }
    if (this.#failed.length > 0) throw this.#failure()
    const parts = this.#answers
    // With acks 0 no part has a body.
    let { body } = parts[0]
    if (parts.length > 1 && body !== undefined) {
      const bodies = parts.map((part) => part.body!)
      body = joinResponses(request, bodies)
    }
    if (request.api.name === 'DescribeLogDirs') noteBrokersOfLogDirs(body!, parts)
    return { request, body, parts }
  }

  /** Bounds lookups, dials and retries. It is made when first needed, so the usual call has no timer. */
  get #patience(): Scope {
    const { signal, timeoutMs } = this.#settings
    return (this.#scope ??= this.#directory.scope(signal, timeoutMs, this.#scopeSince))
  }

  /** Without `timeoutMs`, a request in flight has its connection's timeout, which allows for long polls and throttles. */
  get #signalInFlight(): AbortSignal | undefined {
    return this.#settings.timeoutMs === undefined ? this.#settings.signal : this.#patience.signal
  }

  /** The default timeout counts from the last progress, and `timeoutMs` from the call. */
  #noteProgress(at: number): void {
    if (this.#settings.timeoutMs !== undefined || at <= this.#scopeSince) return
    this.#scope?.release()
    this.#scope = undefined
    this.#scopeSince = at
  }

  #orderKeys(list: PlaceList): string[] {
    const { body } = this.#request
    const keys: string[] = []
    const prefix = (body as Struct).groupId ?? ''
    forEachEntry(list, body, ({ topic, topicId, partition }) => keys.push(`${partition} ${topic ?? topicId} ${prefix}`))
    return keys
  }

  async #awaitTurn(whole: Part): Promise<boolean> {
    const { signal, timeoutMs = Infinity, calledAt } = this.#settings
    const ready = this.#turn!.ready!
    try {
      // The calls ahead end at `close`, so this one needs a scope only for its caller's own bounds.
      const isBounded = signal !== undefined || timeoutMs !== Infinity
      const scope = isBounded ? this.#directory.scope(signal, timeoutMs, calledAt) : undefined
      this.#noteProgress(await (scope?.run((bounded) => untilAborted(ready, bounded)) ?? ready))
      return true
    } catch (error) {
      this.#failed.push({ ...whole, error })
      return false
    }
  }

  async #retryPending(): Promise<void> {
    // A long poll or a silent broker may have used up the time in the first round.
    if (this.#hasSent) this.#noteProgress(performance.now())
    const { signal } = this.#patience
    const failure = (): unknown => (this.#patience.lastError = this.#pending[0].error)
    const policy = {
      backoff: this.#directory.settings.retryBackoff,
      signal,
      firstFailure: failure(),
      isWorthRetrying: (error: unknown) => error === this.#patience.lastError,
      adjustDelay: (delayMs: number) => Math.max(delayMs, this.#throttleTimeMs),
    }
    try {
      await retry(policy, async () => {
        const parts = this.#pending
        this.#pending = []
        this.#throttleTimeMs = 0
        await Promise.all(parts.map((part) => this.#attempt(part, this.#destinationsOf(part.request))))
        if (this.#pending.length > 0) throw failure()
      })
    } catch (error) {
      if (!signal.aborted) throw error
      for (const part of this.#pending) this.#failed.push({ ...part, error })
    }
  }

  #destinationsOf(request: EncodableRequest): Destination[] {
    const { nodeId } = this.#settings
    if (nodeId !== undefined) return [nodeId === 'any' ? { type: 'any' } : { type: 'broker', nodeId }]
    const destinations = destinationsOf(request)
    if (destinations[0].type !== 'named') return destinations
    const { brokers, brokerIds } = this.#directory
    if (brokers.size === 1) return [{ type: 'broker', nodeId: [...brokers.keys()][0] }]
    throw invalidValue(
      'nodeId',
      `this ${request.api.name} does not say which broker it is for; give one of ${brokerIds}`,
    )
  }

  /** Neither this nor `#send` rejects. They put each part among the answers, the pending or the failed. */
  #attempt(part: Part, destinations: Destination[]): Promise<void> {
    // The usual request has one destination, which is known. It needs no lookup and no splitting.
    const only = destinations.length === 1 && !this.#directory.closed.aborted && this.#directory.cached(destinations[0])
    if (typeof only !== 'object') return this.#locateAndSend(part, destinations)
    return this.#send({ request: part.request, mayHaveBeenApplied: part.mayHaveBeenApplied }, only)
  }

  async #locateAndSend(part: Part, destinations: Destination[]): Promise<void> {
    const directory = this.#directory
    let parts: Map<Target, EncodableRequest>
    try {
      directory.closed.throwIfAborted()
      if (destinations[0].type === 'all') return await this.#askEveryBroker()
      let targets = destinations.map((destination) => directory.cached(destination))
      if (targets.includes(undefined)) targets = await directory.locate(destinations, this.#patience.signal)
      parts = splitByKeys(part.request, targets as Target[])
    } catch (error) {
      return this.#noteFailure(part, error, isTransient(error))
    }
    const { mayHaveBeenApplied } = part
    const sending: Promise<void>[] = []
    this.#unsent += parts.size - 1
    for (const [target, request] of parts) {
      if (typeof target === 'number') this.#noteLookupError({ request, mayHaveBeenApplied }, target)
      else sending.push(this.#send({ request, mayHaveBeenApplied }, target))
    }
    await Promise.all(sending)
  }

  async #askEveryBroker(): Promise<void> {
    const request = this.#request
    const answers = await askEveryBroker(this.#directory, request, this.#patience.signal, async (broker, work) => {
      const connection = await this.#dial(broker, 'requests')
      checkVersion(request, connection.driver, broker)
      connection.users++
      this.#hasSent = true
      await work(connection.driver, this.#signalInFlight).finally(() => connection.release())
    })
    for (const [{ nodeId }, body] of answers) this.#answers.push({ nodeId, request, body })
  }

  /** A broker that accepts a connection and stays silent must leave time to find the one that takes its place. */
  #dial(broker: Address, lane: Lane): Promise<PooledConnection> {
    const { pool, settings } = this.#directory
    const scope = new Scope({ parent: this.#patience.signal, timeoutMs: settings.operationTimeoutMs / 3 })
    return scope.run((signal) => pool.open(broker, lane, signal))
  }

  /** A broker answers a connection's requests in order. So a request that it may hold has a connection to itself. */
  #ownLaneOf({ api, body }: EncodableRequest): string | undefined {
    const { maxWaitMs, minBytes, memberId } = body as Struct
    if (this.#facts.goesTo === 'connection') return api.name
    // A share session ends with the connection that opened it.
    if (api.name === 'ShareFetch') return `share ${memberId}`
    if (!this.#facts.waits || maxWaitMs === 0 || minBytes === 0) return undefined
    // A connection takes the timeout of a SyncGroup from its last JoinGroup.
    return api.name === 'Fetch' ? 'fetch' : 'rebalance'
  }

  async #send(part: Part, target: Broker | 'any'): Promise<void> {
    const directory = this.#directory
    const { pool } = directory
    const { request } = part
    const { resends } = this.#settings
    const { goesTo } = this.#facts
    const ownLane = this.#ownLaneOf(request)
    let lane: Lane = request.api.name === 'Produce' ? 'publishes' : goesTo === 'group' ? 'groups' : 'requests'
    let broker: Address | undefined
    let connection: PooledConnection | undefined
    let body: object | undefined
    let isSent = false
    try {
      if (target === 'any') {
        // A read may go to several brokers, so it gets past one that has fallen silent.
        const mayRace = resends && ownLane === undefined && effectOf(request) === 'reads'
        ;[broker, body] = await directory.askAny(lane, {}, this.#patience.signal, async (driver, signal, asked) => {
          if (resends) checkVersion(request, driver, asked)
          return [asked, mayRace ? await driver.request(request, { signal }) : undefined] as const
        })
      } else broker = target
      if (body === undefined) {
        if (ownLane !== undefined) lane = pool.reserve(broker, ownLane)
        connection = pool.find(broker, lane) ?? (await this.#dial(broker, lane))
        connection.users++
        if (resends) checkVersion(request, connection.driver, broker)
        const signal = this.#signalInFlight
        const answer = connection.driver.request(request, signal && { signal })
        isSent = this.#hasSent = true
        if (!resends && --this.#unsent === 0) this.#turn?.end(true)
        body = await answer
      }
    } catch (error) {
      const effect = isSent ? effectOf(request) : 'reads'
      const isInDoubt = effect !== 'reads' && error instanceof ConnectionError && error.mayHaveBeenApplied
      const mayResend = !isSent || (resends && !(isInDoubt && effect === 'changes'))
      if (isTransient(error)) this.#forget(request)
      // An abandoned poll would hold up the next request on its connection.
      if (ownLane !== undefined && error instanceof ConnectionError) connection?.close()
      part.mayHaveBeenApplied ||= isInDoubt
      return this.#noteFailure(part, error, mayResend && isTransient(error))
    } finally {
      connection?.release()
      if (goesTo === 'connection') connection?.close()
      if (ownLane !== undefined && broker !== undefined) pool.unreserve(broker, lane)
    }
    const nodeId = target === 'any' ? this.#nodeAt(broker) : target.nodeId
    try {
      const next = body && resends ? nextPageOf(request, body) : undefined
      if (next === undefined) return this.#noteAnswer(part, nodeId, body)
      this.#answers.push({ nodeId, request, body: { ...body, nextCursor: null } })
      await this.#attempt({ ...part, request: next }, this.#destinationsOf(next))
    } catch (error) {
      this.#failed.push({ request, body, error, mayHaveBeenApplied: effectOf(request) !== 'reads' })
    }
  }

  #nodeAt({ host, port }: Address): number {
    return [...this.#directory.brokers.values()].find((it) => it.host === host && it.port === port)?.nodeId ?? NO_NODE
  }

  #forget(request: EncodableRequest): void {
    for (const destination of this.#destinationsOf(request)) this.#directory.forget(destination)
  }

  #noteFailure(part: Part, error: unknown, mayRetry: boolean): void {
    const { closed } = this.#directory
    // A driver reports the pool's closing as a lost connection, and the call's timeout as an abort.
    if (error instanceof ConnectionError && closed.aborted)
      error = new ConnectionError('CLIENT_CLOSED', messageOf(closed.reason), error)
    else if (error instanceof ConnectionError && error.code === 'ABORTED' && !this.#settings.signal?.aborted)
      error = this.#scope?.signal.reason ?? error
    const parts = mayRetry && !closed.aborted ? this.#pending : this.#failed
    parts.push({ ...part, error })
  }

  /** Where no retry helps, the code that Metadata or FindCoordinator gave stands in for a broker's answer. */
  #noteLookupError(part: Part, errorCode: number): void {
    const { request } = part
    const mayRetry = UNKNOWN_TOPIC_CODES.includes(errorCode)
      ? performance.now() < this.#settings.calledAt + this.#directory.metadataLagMs
      : isRetriable(errorCode)
    const refusal = refusalOf(request, errorCode)
    const body = expectsResponse(request.api.key, (request.body as { acks?: number }).acks ?? 0) ? refusal : undefined
    if (!mayRetry && body && !part.mayHaveBeenApplied) this.#answers.push({ nodeId: NO_NODE, request, body })
    else this.#noteFailure({ ...part, body }, firstError(request, refusal), mayRetry)
  }

  #noteAnswer(part: Part, nodeId: number, body: object | undefined): void {
    const whole = { nodeId, request: part.request, body }
    if (body === undefined || !hasErrors(body)) return void this.#answers.push(whole)
    const verdicts = judgeResponse(part.request, body)
    for (const verdict of verdicts) if (verdict.action === 'lookUp' || verdict.error?.retriable) this.#noteMove(verdict)
    const isInDoubt = (verdict: Verdict): boolean =>
      verdict.mayHaveBeenApplied || (part.mayHaveBeenApplied && verdict.action !== 'done')
    const isFinal = (verdict: Verdict): boolean => !isInDoubt(verdict) && !this.#mayResend(verdict)
    if (!this.#settings.resends || verdicts.every(isFinal)) return void this.#answers.push(whole)
    this.#throttleTimeMs = Math.max(this.#throttleTimeMs, (body as { throttleTimeMs?: number }).throttleTimeMs ?? 0)
    for (const verdict of verdicts) {
      const { request, body, error } = verdict
      if (isFinal(verdict)) this.#answers.push({ nodeId, request, body })
      else this.#noteFailure({ request, body, mayHaveBeenApplied: isInDoubt(verdict) }, error, this.#mayResend(verdict))
    }
  }

  #mayResend({ action, request, error }: Verdict): boolean {
    if (action === 'wait' || (action === 'lookUp' && typeof this.#settings.nodeId !== 'number')) return true
    const { createdAt, metadataLagMs } = this.#directory
    // The broker may not have heard yet of a topic that this client has just created.
    const mayLag =
      hasErrorCode(error, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) && performance.now() < createdAt + metadataLagMs
    return mayLag && effectOf(request) !== 'changes' && !isInSession(request)
  }

  #noteMove({ request, body, error }: Verdict): void {
    const directory = this.#directory
    if (hasErrorCode(error, ErrorCode.REBOOTSTRAP_REQUIRED)) return directory.rebootstrap()
    this.#forget(request)
    const { nodeEndpoints } = body as { nodeEndpoints?: Broker[] }
    if (this.#facts.goesTo !== 'leader' || nodeEndpoints === undefined) return
    forEachEntry(layoutOf(request.api.response, request.version).list, body, (place, { currentLeader }) => {
      if (currentLeader === undefined) return
      const { newLeader } = newLeaderOf(currentLeader as { leaderId: number; leaderEpoch: number }, nodeEndpoints)
      directory.applyLeaderHint(place, place.partition!, newLeader)
    })
  }

  #failure(): unknown {
    const request = this.#request
    const failed = this.#failed.map(({ request, error, mayHaveBeenApplied }) => ({
      request,
      error: error as Error,
      mayHaveBeenApplied,
    }))
    const isApplied = ({ body }: Answer): boolean => body === undefined || codesIn(body).includes(ErrorCode.NONE)
    const isPartlyApplied = this.#answers.some(isApplied) && effectOf(request) !== 'reads'
    const isHarmless = this.#answers.length === 0 && !failed.some((part) => part.mayHaveBeenApplied)
    if (isHarmless && failed[0].error instanceof EncodeError) return failed[0].error
    const parts: (Answer | Part)[] = [...this.#answers, ...this.#failed]
    const bodyOf = (part: Answer | Part): object =>
      part.body ??
      refusalOf(
        part.request,
        (part as Part).mayHaveBeenApplied ? ErrorCode.NETWORK_EXCEPTION : ErrorCode.OPERATION_NOT_ATTEMPTED,
      )
    const body = parts.some((part) => part.body) ? joinResponses(request, parts.map(bodyOf)) : undefined
    return new SendError(request, body, failed, isPartlyApplied)
  }
}
