import type { Driver } from '../conn/driver.js'
import { findCoordinator } from '../req/coordinator.js'
import { offsetCommit, offsetFetch } from '../req/group-offsets.js'
import { committed } from '../rsp/committed.js'
import { unexpectedResponse, type Broker } from '../rsp/common.js'
import { coordinator } from '../rsp/coordinator.js'
import { check } from '../rsp/errors.js'
import { OffsetFetch } from '../schemas/codecs/OffsetFetch.js'
import type { Cluster } from './cluster.js'
import type { Partition } from './offsets.js'

const FIRST_WITH_REQUIRE_STABLE = 7

/** A group's offset in one partition, kept without joining the group, as with Java's `assign`. Each call is one try. */
export class GroupOffset {
  readonly #cluster: Cluster
  readonly #groupId: string
  readonly #place: Partition
  #coordinator: Broker | undefined

  constructor(cluster: Cluster, groupId: string, place: Partition) {
    this.#cluster = cluster
    this.#groupId = groupId
    this.#place = place
  }

  /** -1 if there is none. */
  read(signal: AbortSignal): Promise<bigint> {
    return this.#askCoordinator(signal, async (driver) => {
      const requireStable = driver.versions.pick(OffsetFetch) >= FIRST_WITH_REQUIRE_STABLE
      const request = offsetFetch(driver.versions, this.#groupId, [this.#place], { requireStable })
      const [answer] = committed(request, await driver.request(request, { signal }))
      if (answer === undefined) throw unexpectedResponse('the OffsetFetch response leaves the partition out')
      if (answer.error) throw answer.error
      return answer.offset
    })
  }

  write(offset: bigint, signal: AbortSignal): Promise<void> {
    return this.#askCoordinator(signal, async (driver) => {
      const request = offsetCommit(driver.versions, this.#groupId, [{ ...this.#place, offset }])
      check(request, await driver.request(request, { signal }))
    })
  }

  async #askCoordinator<Result>(signal: AbortSignal, work: (driver: Driver) => Promise<Result>): Promise<Result> {
    try {
      this.#coordinator ??= await this.#cluster.askAny('lookups', {}, signal, async (driver, bounded) => {
        const request = findCoordinator(driver.versions, 'group', this.#groupId)
        const { error, ...broker } = coordinator(request, await driver.request(request, { signal: bounded }))
        if (error) throw error
        return broker
      })
      return await this.#cluster.pool.use(this.#coordinator, 'commits', signal, work)
    } catch (error) {
      if (!signal.aborted) this.#coordinator = undefined
      throw error
    }
  }
}
