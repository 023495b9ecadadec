import type { QuotaEntity } from '../../req/quotas.js'
import { BoundedMap } from '../collections.js'
import type { BrokerConfig } from '../configs/broker-config.js'
import type { CheckCap } from '../refusal.js'
import { userOf } from './authorizer.js'
import { Rate, TokenBucket, type Windows } from './meters.js'

export interface QuotaEntry {
  entity: QuotaEntity
  values: ReadonlyMap<string, number>
}

interface Caller {
  principal: string | undefined
  clientId: string
  nodeId: number
}

const MAX_ENTITIES = 100_000

export const entityKey = (entity: QuotaEntity): string => JSON.stringify(entity, ['user', 'client-id', 'ip'])

/** The clients' quotas, and how much of them is used. */
export class Quotas {
  readonly #configs: BrokerConfig
  readonly #checkCap: CheckCap
  readonly #entries = new Map<string, QuotaEntry>()
  readonly #rates = new BoundedMap<string, Rate>()
  readonly #buckets = new BoundedMap<string, TokenBucket>()

  constructor(configs: BrokerConfig, checkCap: CheckCap) {
    this.#checkCap = checkCap
    this.#configs = configs
  }

  get isEmpty(): boolean {
    return this.#entries.size === 0
  }

  get all(): QuotaEntry[] {
    return [...this.#entries.values()]
  }

  valuesOf(entity: QuotaEntity): ReadonlyMap<string, number> | undefined {
    return this.#entries.get(entityKey(entity))?.values
  }

  replace(entity: QuotaEntity, values: ReadonlyMap<string, number>): void {
    const key = entityKey(entity)
    if (values.size === 0) return void this.#entries.delete(key)
    const isFull = this.#entries.size >= MAX_ENTITIES && !this.#entries.has(key)
    this.#checkCap(isFull, `${MAX_ENTITIES} entities with quotas`)
    this.#entries.set(key, { entity, values })
  }

  /** Each broker measures by itself. */
  byteRateOf(name: 'producer_byte_rate' | 'consumer_byte_rate', caller: Caller): Rate | undefined {
    const quota = this.#quotaOf(name, caller)
    if (quota === undefined) return undefined
    const key = `${name} ${caller.nodeId} ${quota.sharedBy}`
    const rate = this.#rates.get(key) ?? new Rate(this.#windowsOf('quota'))
    this.#rates.set(key, rate)
    return Object.assign(rate, { perSecond: quota.perSecond })
  }

  mutationsOf(caller: Caller): TokenBucket | undefined {
    const quota = this.#quotaOf('controller_mutation_rate', caller)
    if (quota === undefined) return undefined
    const bucket = this.#buckets.get(quota.sharedBy) ?? new TokenBucket(this.#windowsOf('controller.quota'))
    this.#buckets.set(quota.sharedBy, bucket)
    return Object.assign(bucket, { perSecond: quota.perSecond })
  }

  /** The most specific one. A default gives each user or client id a quota of its own. */
  #quotaOf(name: string, caller: Caller): { perSecond: number; sharedBy: string } | undefined {
    const { clientId } = caller
    for (const user of [userOf(caller), null, undefined]) {
      for (const client of clientId === '' ? [undefined] : [clientId, null, undefined]) {
        const perSecond = this.valuesOf({ user, 'client-id': client })?.get(name)
        if (perSecond === undefined) continue
        const sharedBy = JSON.stringify([user !== undefined && userOf(caller), client !== undefined && clientId])
        return { perSecond, sharedBy }
      }
    }
    return undefined
  }

  #windowsOf(prefix: string): Windows {
    const configs = this.#configs
    return { count: configs.number(`${prefix}.window.num`), ms: 1000 * configs.number(`${prefix}.window.size.seconds`) }
  }
}
