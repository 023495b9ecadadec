// DescribeTopicPartitions answers in pages, in the order of its topics' names. A cursor says where a page starts.

import type { Api } from '../codec/api.js'
import { checkArray } from '../codec/values.js'
import type { EncodableRequest } from '../frame/encode.js'
import { unexpectedResponse } from '../rsp/common.js'
import type {
  DescribeTopicPartitionsRequestInit as Request,
  DescribeTopicPartitionsResponseInit as Page,
} from '../schemas/codecs/DescribeTopicPartitions.js'

type Cursor = NonNullable<Page['nextCursor']>

export function isPaged({ name }: Api): boolean {
  return name === 'DescribeTopicPartitions'
}

/** A broker skips the topics before the cursor, and refuses a request that does not list the cursor's own. */
export function splitPage<Key>(body: Request, split: (body: Request) => Map<Key, unknown>): Map<Key, unknown> {
  const start = body.cursor?.topicName
  const listsStart = ({ topics = [] }: Request): boolean =>
    checkArray('topics', topics).some(({ name }) => name === start)
  if (start === undefined || !listsStart(body)) return split(body)
  const parts = split({ ...body, topics: body.topics!.filter(({ name = '' }) => name >= start) }) as Map<Key, Request>
  for (const [key, part] of parts) if (!listsStart(part)) parts.set(key, { ...part, cursor: null })
  return parts
}

function earlier(a: Cursor, b: Cursor): Cursor {
  if (a.topicName === b.topicName) return (a.partitionIndex ?? 0) <= (b.partitionIndex ?? 0) ? a : b
  return (a.topicName ?? '') < (b.topicName ?? '') ? a : b
}

/** The request for the page after this one, if there is one. */
export function nextPageOf(request: EncodableRequest, { nextCursor }: Page): EncodableRequest | undefined {
  if (!nextCursor || !isPaged(request.api)) return undefined
  const { cursor } = request.body as Request
  if (cursor && earlier(nextCursor, cursor) === nextCursor)
    throw unexpectedResponse(`the cursor of ${request.api.name} does not move on`)
  return { ...request, body: { ...request.body, cursor: nextCursor } }
}

/** The next page starts where the first part stopped, so it brings all later topics again. */
export function endAtFirstCursor(merged: Page, parts: readonly Page[]): Page {
  const cursors = parts.flatMap(({ nextCursor }) => nextCursor ?? [])
  if (cursors.length === 0) return merged
  const nextCursor = cursors.reduce(earlier)
  const topics = merged.topics?.filter(({ name }) => (name ?? '') <= (nextCursor.topicName ?? ''))
  return { ...merged, topics, nextCursor }
}
