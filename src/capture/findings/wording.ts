// The parts that the findings' sentences share.

import { quote } from '../../codec/describe.js'
import { counted } from '../../common/counted.js'
import { errorName } from '../../schemas/errors.js'
import type { Finding } from './finding.js'

const MAX_LISTED = 3

export const numberText = (count: number): string => count.toLocaleString('en-US')
export const timesText = (count: number): string => (count === 1 ? 'once' : counted(count, 'time'))
export const durationText = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`)
export const errorText = (errorCode: number): string => errorName(errorCode) ?? `error ${errorCode}`
export const capitalized = (text: string): string => text[0].toUpperCase() + text.slice(1)

/** A damaged capture may have a time that no date has. */
export const isoTime = (time: number): string => new Date(time).toJSON() ?? String(time)
export const clockText = (time: number): string => /T(.{8})/.exec(isoTime(time))?.[1] ?? String(time)

export function periodText(start: number, end: number): string {
  const [from, to] = [clockText(start), clockText(end)]
  return from === to ? `at ${from}` : `from ${from} to ${to}`
}

/** Such as `a, b, c and 4 more`. */
export function listText(items: string[]): string {
  const shown =
    items.length > MAX_LISTED + 1
      ? [...items.slice(0, MAX_LISTED), `${numberText(items.length - MAX_LISTED)} more`]
      : items
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join()
}

export function clientsText(clientIds: (string | null)[]): string {
  const names = clientIds.map((clientId) => (clientId === null ? '(no id)' : quote(clientId)))
  return `client${names.length === 1 ? '' : 's'} ${listText(names)}`
}

export const groupsText = (groupIds: string[]): string =>
  `group${groupIds.length === 1 ? '' : 's'} ${listText(groupIds.map((groupId) => quote(groupId)))}`

/** Kafka's ids are random UUIDs, whose version and length fix two of their characters in part. */
export const isTopicIdText = (text: string): boolean => /^[\w-]{8}[Q-T][\w-]{12}[AQgw]$/.test(text)

export function topicsText(topics: Finding['topics']): string {
  if (topics.length > MAX_LISTED)
    return `${counted(topics.length, 'topic')} (such as ${topicsText([{ ...topics[0], partitions: [] }])})`
  return listText(
    topics.map(({ topic, partitions }) => {
      const part = partitions.length === 1 ? `partition ${partitions[0]}` : counted(partitions.length, 'partition')
      return `${partitions.length === 0 ? '' : `${part} of `}topic ${isTopicIdText(topic) ? `id ${topic}` : quote(topic)}`
    }),
  )
}

/** Each of several causes has its count. */
export function causesText(causes: [cause: string, count: number][]): string {
  return listText(causes.map(([cause, count]) => (causes.length > 1 ? `${cause} (${timesText(count)})` : cause)))
}
