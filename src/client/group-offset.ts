import { quote } from '../codec/describe.js'
import { LAST_VERSION_BY_NAME } from '../codec/protocol.js'
import { ZERO_UUID } from '../codec/uuid.js'
import type { Driver } from '../conn/driver.js'
import { BrokerError } from '../frame/broker-error.js'
import { offsetCommit, offsetFetch } from '../req/group-offsets.js'
import { committed } from '../rsp/committed.js'
import type { Broker } from '../rsp/common.js'
import { errors } from '../rsp/errors.js'
import { OffsetCommit } from '../schemas/codecs/OffsetCommit.js'
import { ErrorCode } from '../schemas/errors.js'
import type { ClientCluster } from './cluster.js'
import { LogChangedError } from './errors.js'
import type { Partition } from './offsets.js'
import { changeOfLog, type OffsetAndEpoch, type Position } from './position.js'

const FIRST_WITH_LEADER_EPOCH = 6

/**
 * A group's committed offset in one partition, used without joining the group, as with Java's `assign`. No method
 * retries.
 */
export class GroupOffset {
  readonly #cluster: ClientCluster
  readonly #groupId: string
  readonly #place: Partition

  constructor(cluster: ClientCluster, groupId: string, place: Partition) {
    this.#cluster = cluster
    this.#groupId = groupId
    this.#place = place
  }

  /** The offset is -1 if there is none. */
  read(signal: AbortSignal): Promise<OffsetAndEpoch> {
    return this.#askCoordinator(signal, async (driver) => {
      const request = offsetFetch(driver.versions, this.#groupId, [this.#place])
      const [answer] = committed(request, await driver.request(request, { signal }))
      if (answer.error) throw answer.error
      return { offset: answer.offset, leaderEpoch: answer.leaderEpoch }
    })
  }

  write(position: Position, signal: AbortSignal): Promise<void> {
    const { offset, log } = position
    return this.#askCoordinator(signal, async (driver) => {
      const version = driver.versions.pick(OffsetCommit)
      const isById = version > LAST_VERSION_BY_NAME.OffsetCommit && log.topicId !== ZERO_UUID
      if (!isById) await this.#refuseOtherLog(position, signal)
      const topic = { name: this.#place.topic, id: log.topicId }
      const leaderEpoch = version >= FIRST_WITH_LEADER_EPOCH ? position.leaderEpoch : -1
      const request = offsetCommit(driver.versions, this.#groupId, [{ ...this.#place, topic, offset, leaderEpoch }])
      const [problem] = errors(request, await driver.request(request, { signal }))
      if (problem?.error.errorCode === ErrorCode.UNKNOWN_TOPIC_ID) await this.#refuseOtherLog(position, signal)
      if (problem?.error.errorCode === ErrorCode.UNKNOWN_MEMBER_ID) {
        const place = `OffsetCommit: group ${quote(this.#groupId)} has members, and a subscription does not join it`
        throw new BrokerError(ErrorCode.UNKNOWN_MEMBER_ID, { place })
      }
      if (problem !== undefined) throw problem.error
    })
  }

  /** In a new topic of the same name, the offset would make the group skip records. */
  async #refuseOtherLog({ offset, log }: Position, signal: AbortSignal): Promise<void> {
    if (log.topicId === ZERO_UUID && log.clusterId === null) return
    const change = changeOfLog(log, await this.#cluster.logOf(this.#place.topic, signal))
    if (change !== undefined) throw new LogChangedError(change, this.#place, offset)
  }

  async #askCoordinator<Result>(signal: AbortSignal, work: (driver: Driver) => Promise<Result>): Promise<Result> {
    const destination = { type: 'coordinator', keyType: 'group', key: this.#groupId } as const
    try {
      const [target] = await this.#cluster.locate([destination], signal)
      if (typeof target === 'number')
        throw new BrokerError(target, { place: `FindCoordinator: ${quote(this.#groupId)}` })
      return await this.#cluster.pool.use(target as Broker, 'groups', signal, work)
    } catch (error) {
      if (!signal.aborted) this.#cluster.forget(destination)
      throw error
    }
  }
}
