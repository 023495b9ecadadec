// Which exchanges of a capture `decode` shows.

import { InvalidArgumentError, Option } from 'commander'
import type { CapturedConnection, CapturedExchange } from '../capture/index.js'
import { bodyOf } from '../capture/read-frames.js'
import { isTopicIdText } from '../capture/findings/wording.js'
import { hostOf, membershipOf } from '../capture/progress.js'
import { findApi, repeatable } from './arguments.js'
import type { ExchangeContents } from './exchange-contents.js'
import { counted } from './output.js'
import { UsageError } from './usage-error.js'

export interface FilterFlags {
  api?: string[]
  topic?: string[]
  group?: string[]
  clientId?: string[]
  since?: string
  until?: string
  errors?: boolean
}

export type Exchange = CapturedExchange & { connection: CapturedConnection }
type Contents = () => ExchangeContents

const TIME = /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?:\d\d)(:\d\d)?([.,]\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?$/i
const DAY_MS = 86_400_000
const MAX_MEMBERS = 100_000
/** What a member sends about its partitions, with no word of its group. */
const READS = ['Fetch', 'ListOffsets', 'OffsetForLeaderEpoch']

/** A time with no date is on the first day of 1970. NaN for any other text. */
function parseTime(text: string): { time: number; hasDate: boolean; hasFraction: boolean } {
  const [, date, minutes = '', seconds = ':00', fraction = '', zone = 'Z'] = TIME.exec(text.trim()) ?? []
  const day = date ?? '1970-01-01'
  const offset = zone.replace(/utc|z/i, 'Z').replace(/(\d\d)(\d\d)/, '$1:$2')
  // `Date.parse` takes 30 February.
  const isDay = new Date(day).toJSON()?.startsWith(day)
  const time = isDay ? Date.parse(`${day}T${minutes.padStart(5, '0')}${seconds}${offset}`) : NaN
  return { time: time + Number(`0.${fraction.slice(1)}`) * 1000, hasDate: !!date, hasFraction: fraction !== '' }
}

function checkTime(text: string): string {
  if (!Number.isNaN(parseTime(text).time)) return text
  throw new InvalidArgumentError('It must be a time such as 09:30, 09:30:15.250 or 2026-01-15T09:30:15+01:00.')
}

/** A time with no date is the one nearest to `near`. An end with no fraction takes in all of its second. */
function timeOf(text: string, near: number, isEnd: boolean): number {
  const { time, hasDate, hasFraction } = parseTime(text)
  const days = hasDate ? 0 : Math.round((near - time) / DAY_MS)
  return time + days * DAY_MS + (!isEnd ? 0 : hasFraction ? 1 : 1000)
}

/** No API or topic has a comma in its name, but a client id or a group may. */
const listed = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(',').map((name) => name.trim()),
]

export const filterOptions: readonly Option[] = [
  new Option('--api <names>', 'only these APIs, with commas between').argParser(listed),
  new Option('--topic <names>', 'only exchanges about one of these topics, or topic ids').argParser(listed),
  new Option('--group <id>', "only this group, with its members' fetches; it may be repeated").argParser(
    repeatable(String),
  ),
  new Option('--client-id <id>', 'only this client; it may be repeated').argParser(repeatable(String)),
  new Option('--since <time>', 'only requests from this time on, in UTC, such as 09:30:15').argParser(checkTime),
  new Option('--until <time>', 'only requests up to this time').argParser(checkTime),
  new Option('--errors', 'only exchanges with an error code, a malformed frame or no answer'),
]

function hasFailed({ request, response, noResponse }: CapturedExchange, contents: ExchangeContents): boolean {
  const isMalformed = [request, response].some((part) => part?.error !== undefined && part.frame.length === part.size)
  return isMalformed || noResponse === 'UNANSWERED' || contents.response.errorCodes.size > 0
}

const memberOf = ({ connection, request }: Exchange): string => `${hostOf(connection)} ${request.clientId}`

export class CaptureFilter {
  /** The exchanges that may be about a topic of `--topic`, and do not tell. */
  readonly unjudged = { unnamedIds: 0, unknownSessions: 0 }
  /** The capture's. */
  topicNames: ReadonlyMap<string, string> = new Map()
  #namesChecked = 0
  readonly #withoutId: Set<string>
  readonly #flags: FilterFlags
  readonly #apiKeys: number[] | undefined
  #period: [since: number, until: number] | undefined
  readonly #members = new Set<string>()
  /** Whether a connection's Fetches have had a wanted topic. In a session, one that has no news names none. */
  readonly #sessions = new WeakMap<CapturedConnection, boolean>()

  constructor(flags: FilterFlags) {
    const { api, topic, since, until } = (this.#flags = flags)
    this.#withoutId = new Set(topic?.filter((name) => name !== '' && !isTopicIdText(name)))
    this.#apiKeys = api?.filter(Boolean).map((name) => findApi(name).key)
    if (this.#apiKeys?.length === 0) throw new UsageError('--api needs the name of an API')
    if (topic?.some(Boolean) === false) throw new UsageError('--topic needs the name of a topic')
    if (since === undefined || until === undefined) return
    const [first, last] = this.#periodNear(parseTime(parseTime(since).hasDate ? since : until).time)
    if (first >= last) throw new UsageError(`--since ${since} is after --until ${until}`)
  }

  get isSet(): boolean {
    return filterOptions.some((option) => option.attributeName() in this.#flags)
  }

  /** Whether a later exchange may tell what an earlier one was about. */
  needsLookAhead(): boolean {
    return this.#flags.group !== undefined || !this.#knowsIds()
  }

  /** Notes the members of the groups. `passes` does so too. */
  learn(exchange: Exchange): void {
    const { group } = this.#flags
    if (group === undefined || this.#members.size >= MAX_MEMBERS) return
    const isMember = exchange.request.api?.name === 'OffsetCommit' || membershipOf(exchange) !== undefined
    if (isMember && group.includes(bodyOf(exchange.request)?.groupId as string)) this.#members.add(memberOf(exchange))
  }

  isInPeriod(time: number): boolean {
    const [since, until] = (this.#period ??= this.#periodNear(time))
    return time >= since && time < until
  }

  passes(exchange: Exchange, contents: Contents): boolean {
    const { clientId, group, topic, errors } = this.#flags
    const { request } = exchange
    this.learn(exchange)
    const passesOthers =
      (this.#apiKeys?.includes(request.apiKey) ?? true) &&
      (clientId?.some((id) => id === request.clientId) ?? true) &&
      (group === undefined || this.#isOfGroup(group, exchange, contents)) &&
      (!errors || hasFailed(exchange, contents()))
    const isInPeriod = this.isInPeriod(request.time)
    if (!passesOthers || topic === undefined) return passesOthers && isInPeriod
    // A Fetch from before the period tells the topics of its session.
    if (!isInPeriod && request.api?.name !== 'Fetch') return false
    const verdict = this.#isOfTopic(topic, exchange, contents())
    if (isInPeriod && typeof verdict === 'string') this.unjudged[verdict]++
    return isInPeriod && verdict === true
  }

  /** What it left out because it could not tell. */
  notJudged(): string[] {
    const { unnamedIds, unknownSessions } = this.unjudged
    const lines = []
    if (unnamedIds > 0)
      lines.push(
        `${counted(unnamedIds, 'exchange')} that --topic left out, whose topic ids have no known name; -b HOST:PORT asks a broker`,
      )
    if (unknownSessions > 0)
      lines.push(
        `${counted(unknownSessions, 'empty Fetch request')} that --topic left out, in sessions whose topics were not known`,
      )
    return lines
  }

  #periodNear(time: number): [number, number] {
    const { since, until } = this.#flags
    const first = since === undefined ? -Infinity : timeOf(since, time, false)
    return [first, until === undefined ? Infinity : timeOf(until, since === undefined ? time : first, true)]
  }

  /** Once the wanted topics' ids are known, any other id is another topic's. */
  #knowsIds(): boolean {
    const { topicNames } = this
    if (this.#namesChecked < topicNames.size && this.#withoutId.size > 0)
      for (const [id, name] of topicNames) for (const known of [id, name]) this.#withoutId.delete(known)
    this.#namesChecked = topicNames.size
    return this.#withoutId.size === 0
  }

  #isOfGroup(groups: string[], exchange: Exchange, contents: Contents): boolean {
    if (READS.includes(exchange.request.api?.name ?? '')) return this.#members.has(memberOf(exchange))
    const { request, response } = contents()
    return groups.some((id) => request.ids.get(id) === 'group' || response.ids.get(id) === 'group')
  }

  #isOfTopic(
    topics: string[],
    exchange: Exchange,
    contents: ExchangeContents,
  ): boolean | keyof CaptureFilter['unjudged'] {
    const parts = [contents.request, contents.response]
    const isNamed = parts.some((part) => topics.some((name) => part.topics.has(name) || part.topicIds.has(name)))
    const hasUnnamed = parts.some((part) => [...part.topicIds].some((id) => part.topics.has(id)))
    const verdict = isNamed || (hasUnnamed && !this.#knowsIds() && 'unnamedIds')
    if (exchange.request.api?.name !== 'Fetch') return verdict
    const earlier = this.#sessions.get(exchange.connection)
    if (parts.every((part) => part.topics.size === 0))
      return bodyOf(exchange.request)?.sessionId ? (earlier ?? 'unknownSessions') : false
    if (typeof verdict === 'boolean') this.#sessions.set(exchange.connection, verdict || earlier === true)
    return verdict
  }
}
