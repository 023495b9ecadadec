import { createReadStream } from 'node:fs'
import { readCapture } from '../capture/read-capture.js'
import { CLUSTER_OPTIONS, type ClusterOptions } from '../cluster/options.js'
import { invalidValue } from '../codec/errors.js'
import { checkBoolean, checkKeys, optionalFunction } from '../codec/values.js'
import { count } from '../common/options.js'
import { metadata } from '../req/metadata.js'
import { Player } from './player.js'
import type { ReplayReport } from './report.js'
import { scheduleOf } from './schedule.js'
import { Sender } from './sender.js'
import { Steps } from './steps.js'

/** The options of `connectCluster`, but each request has its recorded client id. `signal` stops the replay. */
export interface ReplayOptions extends Omit<ClusterOptions, 'clientId'> {
  /** Also sends the requests that delete or reconfigure. Without it they are left out, and the report is not `ok`. */
  allowDestructive?: boolean
  /** How long a write may take to become visible. The default is 10,000. */
  settleTimeoutMs?: number
  onProgress?: (done: number, total: number) => void
}

const REPLAY_OPTIONS = ['allowDestructive', 'settleTimeoutMs', 'onProgress'] as const
const LEAST_TIMEOUT_MS = 10_000
const OWN_CLIENT_ID = 'kafka-wire'

const byTime = (a: { time: number }, b: { time: number }): number => a.time - b.time

/**
 * Sends a capture's requests to a cluster, and compares the answers with the recorded ones. It writes to that cluster as
 * the recorded clients did: it creates topics, produces, joins groups, commits offsets and fences transactional ids.
 * `capture` is a pcap or pcapng file's path, or its chunks. It is read into memory before anything is sent.
 *
 * Each request is routed anew, and the ids that brokers give are mapped. Writes go one at a time, in the order in which
 * they took effect. A read passes if it gets the recorded answer in any state that it may have seen.
 */
export async function replay(
  capture: string | AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  options: ReplayOptions,
): Promise<ReplayReport> {
  const allowed = [...CLUSTER_OPTIONS.filter((name) => name !== 'clientId'), ...REPLAY_OPTIONS]
  const {
    allowDestructive = false,
    settleTimeoutMs: settleMs,
    onProgress,
    ...own
  } = checkKeys('options', options, allowed)
  const [settleTimeoutMs, report] = [
    count('settleTimeoutMs', settleMs, 10_000),
    optionalFunction('onProgress', onProgress),
  ]
  const { signal, maxElements } = own
  const steps = new Steps(checkBoolean('allowDestructive', allowDestructive))
  const events = readCapture(typeof capture === 'string' ? createReadStream(capture) : capture, { maxElements })
  await steps.read(events)
  if (steps.all.length + steps.leftOut.length + steps.overlooked === 0)
    throw invalidValue('capture', 'has no Kafka requests')

  const sender = new Sender({ lenient: true, operationTimeoutMs: Math.max(settleTimeoutMs, LEAST_TIMEOUT_MS), ...own })
  try {
    const cluster = await sender.clusterOf(OWN_CLIENT_ID)
    const { brokers } = (await cluster.send((versions) => metadata(versions, []), { signal })).body
    const player = new Player(sender, {
      startedAt: Date.now(),
      recordedNodeIds: [...steps.nodeIds].sort((a, b) => a - b),
      replayedNodeIds: brokers.map(({ nodeId }) => nodeId).sort((a, b) => a - b),
      topicNames: events.topicNames,
      settleTimeoutMs,
      signal,
    })
    const actions = scheduleOf(steps.all)
    const lastOfClient = new Map(actions.map((action) => [action.step.recorded.clientId, action]))
    let done = 0
    for (const action of actions) {
      signal?.throwIfAborted()
      await player.take(action)
      const { clientId } = action.step.recorded
      if (lastOfClient.get(clientId) === action) await sender.release(clientId)
      if (action.type === 'write' || action.type === 'close') report?.(++done, steps.all.length)
    }
    const { compared, differences } = player
    const leftOut = [...steps.leftOut, ...player.leftOut].sort(byTime)
    const ok = compared > 0 && differences.length + leftOut.length === 0
    return {
      ok,
      compared,
      overlooked: steps.overlooked,
      differences: differences.sort(byTime),
      leftOut,
      passedOver: events.stats.passedOver,
    }
  } finally {
    await sender.close()
  }
}
