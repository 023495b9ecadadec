// The connections of a replay: a `Cluster` for each recorded client, and the sessions that it holds.

import { connectCluster, type Cluster } from '../cluster/cluster.js'
import { SendError } from '../cluster/errors.js'
import type { ClusterOptions } from '../cluster/options.js'
import { codesIn } from '../cluster/verdicts.js'
import type { Api } from '../codec/api.js'
import { EncodeError, KafkaWireError } from '../codec/errors.js'
import { retryActionOf } from '../facts/retries.js'
import type { Struct } from '../inspect/fields.js'
import { isPaged } from '../rewrite/pages.js'
import type { FetchRequest, FetchResponse } from '../schemas/codecs/Fetch.js'
import { FetchSessionView } from './fetch-session.js'
import type { Request, Step } from './steps.js'

/** A response's body, nothing under acks 0, or why no response came. */
export type Outcome = Struct | undefined | Error

/** With these, no later request would fare better. */
const UNREACHABLE = [
  'NO_BROKER_AVAILABLE',
  'CONNECT_FAILED',
  'TLS_FAILED',
  'AUTHENTICATION_FAILED',
  'BROKER_NOT_ALLOWED',
]

/** A timeout has the last failure as its cause. */
function isUnreachable(error: unknown): boolean {
  return error instanceof KafkaWireError && (UNREACHABLE.includes(error.code) || isUnreachable(error.cause))
}

export class Sender {
  readonly #options: ClusterOptions
  readonly #clusters = new Map<string | null, Promise<Cluster>>()
  /** By the recorded session. A request in a session may name no partition, and so no broker. */
  readonly #sessions = new Map<object | undefined, { nodeId: number; view?: FetchSessionView }>()
  /** Those that kept failing through all retries. Each later request would take as long again. */
  readonly #failingApis = new Set<Api>()

  constructor(options: ClusterOptions) {
    this.#options = options
  }

  clusterOf(clientId: string | null): Promise<Cluster> {
    if (!this.#clusters.has(clientId)) this.#clusters.set(clientId, connectCluster({ ...this.#options, clientId }))
    return this.#clusters.get(clientId)!
  }

  /** `request` is the step's, translated. With `isOnce`, a transient error is the answer. */
  async send({ recorded, session }: Step, request: Request, isOnce = false): Promise<Outcome> {
    const cluster = await this.clusterOf(recorded.clientId)
    // The state is already the one that the recorded answer saw, so a long poll would only take time.
    const isFetch = request.api.name === 'Fetch'
    if (isFetch) request = { ...request, body: { ...request.body, maxWaitMs: 0 } }
    try {
      if (isFetch && session) return await this.#fetchInSession(cluster, session, request)
      const { body, nodeId } = await this.#ask(cluster, request, this.#sessions.get(session)?.nodeId, isOnce)
      if (session && nodeId >= 0) this.#sessions.set(session, { nodeId })
      return body
    } catch (error) {
      this.#options.signal?.throwIfAborted()
      if (error instanceof EncodeError) return error
      if (!(error instanceof SendError) || isUnreachable(error)) throw error
      if (error.code === 'TIMEOUT') this.#failingApis.add(request.api)
      return (error.body as Struct | undefined) ?? error
    }
  }

  async release(clientId: string | null): Promise<void> {
    const connecting = this.#clusters.get(clientId)
    this.#clusters.delete(clientId)
    // Whoever waited for the cluster has its error.
    await (await connecting?.catch(() => undefined))?.close()
  }

  async close(): Promise<void> {
    await Promise.all([...this.#clusters.keys()].map((clientId) => this.release(clientId)))
  }

  async #ask(
    cluster: Cluster,
    request: Request,
    nodeId?: number,
    isOnce = false,
  ): Promise<{ body?: Struct; nodeId: number }> {
    // The recorded client asked for each page by itself.
    const resend = !isOnce && !isPaged(request.api) && !this.#failingApis.has(request.api)
    const { body, parts } = await cluster.send(request, { nodeId, resend, signal: this.#options.signal })
    return { body: body as Struct | undefined, nodeId: parts[0].nodeId }
  }

  /** Where the other cluster cannot serve the partitions in one session, they are fetched without one. */
  async #fetchInSession(cluster: Cluster, session: object, request: Request): Promise<Struct> {
    const whole = request.body as unknown as FetchRequest
    const { nodeId, view = new FetchSessionView() } = this.#sessions.get(session) ?? {}
    this.#sessions.delete(session)
    const step = view.stepTo(whole)
    const answer = await this.#ask(cluster, { ...request, body: { ...step } }, nodeId).catch((error: unknown) => {
      if (error instanceof EncodeError) return undefined
      throw error
    })
    if (answer === undefined || codesIn(answer.body!).some((code) => retryActionOf(code, true))) {
      const { body } = await this.#ask(cluster, request)
      return { ...new FetchSessionView().add(whole, body as unknown as FetchResponse).response }
    }
    if (answer.body!.errorCode) return answer.body!
    if (answer.body!.sessionId) this.#sessions.set(session, { nodeId: answer.nodeId, view })
    return { ...view.add(step, answer.body as unknown as FetchResponse).response }
  }
}
