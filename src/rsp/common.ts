import type { Api } from '../codec/api.js'
import { kindOf, quote } from '../codec/describe.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { checkObject } from '../codec/values.js'
import type { ACL_OPERATIONS } from '../facts/enums.js'
import type { WordOrNumber } from '../facts/words.js'
import { BrokerError, type BrokerErrorDetails } from '../frame/broker-error.js'
import { keptTopicName } from '../req/topic-names.js'
import { ErrorCode } from '../schemas/errors.js'

export interface Broker {
  nodeId: number
  host: string
  port: number
}

export interface PartitionResult {
  topic: string
  partition: number
  error: BrokerError | null
}

/** What the caller may do, such as `['read', 'describe']`. Null unless the request had `includeAuthorizedOperations`. */
export type AuthorizedOperations = WordOrNumber<typeof ACL_OPERATIONS>[] | null

/** Catches two easy mistakes: another API's request, and the whole result of `decodeResponse` in place of its body. */
export function expectExchange(request: { api: Api }, body: object, ...apiNames: string[]): void {
  const given = (checkObject('request', request).api as Api | undefined)?.name
  if (given === undefined || (apiNames.length > 0 && !apiNames.includes(given))) {
    throw invalidValue(
      'request',
      `this reads ${apiNames.join(' or ') || 'a request'}, and got ${given ?? kindOf(request)}`,
    )
  }
  if ('correlationId' in checkObject('body', body) && 'body' in body) {
    throw invalidValue('body', 'pass the `body` of what decodeResponse gave')
  }
}

/**
 * An error to give as a value, at a place that is already printable. A response may have one for each of 200,000
 * partitions, so it has no stack, and its message shares the text of `place`.
 */
export function errorAt(place: string, errorCode: number, details: Omit<BrokerErrorDetails, 'place'>): BrokerError {
  const limit: unknown = Reflect.get(Error, 'stackTraceLimit')
  Reflect.set(Error, 'stackTraceLimit', 0)
  const error = new BrokerError(errorCode, details)
  Reflect.set(Error, 'stackTraceLimit', limit)
  error.message = `${place}: ${error.message}`
  return error
}

export function errorOf(errorCode: number, place: string, errorMessage?: string | null): BrokerError | null {
  return errorCode === ErrorCode.NONE ? null : errorAt(place, errorCode, { errorMessage })
}

/** Partitions of one topic come in a row. */
let lastTopic = { name: '', quoted: "''" }

export function partitionPlace(apiName: string, topic: string, partition: number): string {
  if (topic !== lastTopic.name) lastTopic = { name: topic, quoted: quote(topic, 249) }
  return `${apiName}: ${lastTopic.quoted}${partition < 0 ? '' : ` partition ${partition}`}`
}

export function partitionError(
  apiName: string,
  topic: string,
  partition: number,
  errorCode: number,
  errorMessage?: string | null,
): BrokerError | null {
  return errorCode === ErrorCode.NONE
    ? null
    : errorOf(errorCode, partitionPlace(apiName, topic, partition), errorMessage)
}

export function unexpectedResponse(reason: string): KafkaWireError {
  return new KafkaWireError('UNEXPECTED_RESPONSE', reason)
}

/** An entry that a broker leaves out must not pass for one that has nothing in it. `nameOf` gives a printable identity. */
export function expectAnswers<Entry>(
  apiName: string,
  asked: readonly Entry[],
  answered: readonly Entry[],
  nameOf: (entry: Entry) => string,
): void {
  const unanswered = new Set(asked.map(nameOf))
  for (const entry of answered) unanswered.delete(nameOf(entry))
  const [first] = unanswered
  if (first !== undefined) throw unexpectedResponse(`${apiName}: ${first} is not in the response`)
}

/** For an error of the whole response, which has no entry to give it to. */
export function throwIfFailed(place: string, body: { errorCode: number; errorMessage?: string | null }): void {
  if (body.errorCode !== ErrorCode.NONE)
    throw new BrokerError(body.errorCode, { place, errorMessage: body.errorMessage })
}

export interface NamedTopic {
  name?: string | null
  topic?: string
  topicId?: string
}

/**
 * Gives the name of a topic in a response, which later versions know only by id. A request from a builder has both,
 * in `requested` or kept beside its `body`. One that was decoded has no names, and then the id stands in.
 */
export function topicNamer(requested: readonly NamedTopic[], body?: object): (topic: NamedTopic) => string {
  let names: Map<string | undefined, string | null | undefined> | undefined
  return ({ name, topic, topicId = ZERO_UUID }) => {
    const own = name ?? topic
    if (own || topicId === ZERO_UUID) return own ?? ''
    names ??= new Map(requested.map((asked) => [asked.topicId, asked.name ?? asked.topic]))
    return names.get(topicId) || keptTopicName(body, topicId) || topicId
  }
}

/** The new leader, as the former leader reports it. The address is missing if that broker did not know it. */
export interface NewLeader extends Partial<Broker> {
  nodeId: number
  leaderEpoch: number
}

const indexes = /* @__PURE__ */ new WeakMap<readonly object[], Map<unknown, object>>()

/** Finds an entry in a list that is searched once for each partition or group, and always by the same field. */
export function entryWith<Entry extends object, Field extends keyof Entry>(
  list: readonly Entry[],
  field: Field,
  value: Entry[Field],
): Entry | undefined {
  if (list.length < 2) return list.find((entry) => entry[field] === value)
  if (!indexes.has(list)) indexes.set(list, new Map(list.map((entry) => [entry[field], entry])))
  return indexes.get(list)!.get(value) as Entry | undefined
}

export function newLeaderOf(
  { leaderId, leaderEpoch }: { leaderId: number; leaderEpoch: number },
  endpoints: readonly Broker[],
): { newLeader?: NewLeader } {
  if (leaderId < 0) return {}
  const endpoint = entryWith(endpoints, 'nodeId', leaderId)
  return { newLeader: { nodeId: leaderId, ...(endpoint && { host: endpoint.host, port: endpoint.port }), leaderEpoch } }
}
