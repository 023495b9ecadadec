// Who was throttled, and for how long.

import { counted } from '../../common/counted.js'
import type { CapturedExchange } from '../events.js'
import { forEachPartition } from '../progress.js'
import { bodyOf } from '../read-frames.js'
import { PartitionTable, extend, type Client, type Context, type Draft, type Place, type Rule } from './rule.js'
import { capitalized, clientsText, durationText, listText, periodText, topicsText } from './wording.js'

/** Less in all is only a notice. */
const HARMFUL_MS = 1000

interface Throttle {
  start: number
  /** When the latest delay is over. */
  end: number
  responses: number
  throttledMs: number
  longestMs: number
  apis: Set<string>
  partitions: PartitionTable<true>
}

export class Throttles implements Rule {
  readonly #context: Context
  /** By client id, as quotas are. */
  readonly #throttles = new Map<string | null, Throttle>()

  constructor(context: Context) {
    this.#context = context
  }

  add({ request, response }: CapturedExchange, { clientId }: Client): void {
    const ms = bodyOf(response)?.throttleTimeMs as number
    if (!(ms > 0)) return
    const { time } = response!
    const throttle = this.#context.entry(this.#throttles, clientId, () => ({
      start: time,
      end: time,
      responses: 0,
      throttledMs: 0,
      longestMs: 0,
      apis: new Set<string>(),
      partitions: new PartitionTable<true>(this.#context, () => true),
    }))
    if (throttle === undefined) return
    throttle.responses++
    throttle.throttledMs += Math.max(0, time + ms - Math.max(time, throttle.end))
    extend(throttle, time, time + ms)
    throttle.longestMs = Math.max(throttle.longestMs, ms)
    const { name } = request.api!
    throttle.apis.add(name)
    const topics = name === 'Produce' ? bodyOf(request)?.topicData : name === 'Fetch' && bodyOf(request)?.topics
    if (topics) forEachPartition(topics, (topic, partition) => throttle.partitions.of(topic, partition))
  }

  drafts(): Draft[] {
    return [...this.#throttles].map(([clientId, { start, end, responses, longestMs, ...throttle }]) => {
      const [apis, throttledMs] = [[...throttle.apis], Math.round(throttle.throttledMs)]
      const topics = this.#context.topicsOf([...throttle.partitions].map((each): Place => [each.topic, each.partition]))
      const subject = clientsText([clientId])
      return {
        kind: 'throttled',
        severity: throttledMs >= HARMFUL_MS ? 'warning' : 'notice',
        sentence:
          `${capitalized(subject)} was throttled for ${durationText(throttledMs)} in all, ${periodText(start, end)}: ` +
          `${counted(responses, `${listText(apis)} response`)}${topics.length > 0 ? ` for ${topicsText(topics)}` : ''} ` +
          `told it to wait, for up to ${durationText(longestMs)}.`,
        start,
        end,
        clientIds: [clientId],
        groupIds: [],
        topics,
        subject,
        cause: '',
        weight: throttledMs,
        evidence: { apis, responses, throttledMs, longestMs },
      }
    })
  }
}
