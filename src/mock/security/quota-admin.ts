import { isIP } from 'node:net'
import { QUOTA_MATCH_TYPES } from '../../facts/enums.js'
import { ENTITY_TYPES, type QuotaEntity } from '../../req/quotas.js'
import { AlterClientQuotas, type AlterClientQuotasRequestOpData } from '../../schemas/codecs/AlterClientQuotas.js'
import { DescribeClientQuotas } from '../../schemas/codecs/DescribeClientQuotas.js'
import { isOneOf } from '../collections.js'
import { serves } from '../handler.js'
import { EMPTY_MESSAGE, attempt, refuseIf, checkRequest, type Outcome } from '../refusal.js'
import type { Quotas } from './quotas.js'

type EntityPart = { entityType: string; entityName: string | null }

/** Each quota's greatest value if it is a whole number. They are in the order in which Kafka describes them. */
const OF_CLIENTS = new Map([
  ['producer_byte_rate', 2 ** 63],
  ['consumer_byte_rate', 2 ** 63],
  ['controller_mutation_rate', undefined],
  ['request_percentage', undefined],
])
const OF_ADDRESSES = new Map([['connection_creation_rate', 2 ** 31 - 1]])

const QUOTA_ORDER = [...OF_CLIENTS.keys(), ...OF_ADDRESSES.keys()]
const PART_ORDER = ['client-id', 'user', 'ip']

const isEntityType = (type: string): type is keyof QuotaEntity => (ENTITY_TYPES as readonly string[]).includes(type)

function partsOf(entity: Readonly<Record<string, string | null>>): EntityPart[] {
  return Object.entries(entity)
    .sort(([a], [b]) => PART_ORDER.indexOf(a) - PART_ORDER.indexOf(b))
    .map(([entityType, entityName]) => ({ entityType, entityName }))
}

function checkEntity(entity: QuotaEntity): void {
  const types = Object.keys(entity)
  const hasKnownTypes = types.length > 0 && types.every(isEntityType)
  checkRequest(hasKnownTypes, `an entity has parts of the types ${ENTITY_TYPES.join(', ')}`)
  checkRequest(!Object.values(entity).includes(''), 'a name cannot be empty')
  if (entity.ip === undefined) return
  checkRequest(types.length === 1, 'an ip cannot be joined with a user or a client id')
  // Kafka takes any name that resolves. The mock asks no resolver.
  checkRequest(entity.ip === null || entity.ip === 'localhost' || isIP(entity.ip) !== 0, 'an ip must be an address')
}

/** The entity's quotas after these changes. */
function altered(quotas: Quotas, entity: QuotaEntity, ops: AlterClientQuotasRequestOpData[]): Map<string, number> {
  checkEntity(entity)
  const known = entity.ip === undefined ? OF_CLIENTS : OF_ADDRESSES
  const values = new Map(quotas.valuesOf(entity))
  for (const { key, value, remove } of ops) {
    if (remove) {
      values.delete(key)
      continue
    }
    const most = known.get(key)
    checkRequest(known.has(key), `the entity has no quota ${key}`)
    checkRequest(Number.isFinite(value) && value > 0, `${key} must be over 0`)
    checkRequest(most === undefined || (value <= most && value % 1 <= 1e-6), `${key} must be a whole number`)
    values.set(key, value)
  }
  return values
}

export const alterClientQuotas = serves(AlterClientQuotas, [0, 1], ({ entries, validateOnly }, { state }) => {
  const { quotas } = state.security
  const results = new Map<string, Outcome & { entity: EntityPart[] }>()
  for (const { entity: parts, ops } of entries) {
    const entity = Object.fromEntries(parts.map(({ entityType, entityName }) => [entityType, entityName]))
    const key = JSON.stringify(entity, Object.keys(entity).sort())
    const outcome = attempt(() => {
      checkRequest(!results.has(key), 'the entity comes twice')
      checkRequest(new Set(ops.map((op) => op.key)).size === ops.length, 'a quota comes twice')
      const values = altered(quotas, entity, ops)
      if (!validateOnly) quotas.replace(entity, values)
    })
    results.set(key, { ...outcome, entity: partsOf(entity) })
  }
  return { entries: [...results.values()] }
})

export const describeClientQuotas = serves(DescribeClientQuotas, [0, 1], ({ components, strict }, { state }) => ({
  entries: null,
  ...attempt(() => {
    const types = new Set<string>()
    for (const { entityType, matchType, match } of components) {
      checkRequest(entityType !== '' && !types.has(entityType), 'each component needs an entity type of its own')
      refuseIf(!isEntityType(entityType), 'UNSUPPORTED_VERSION', `the entity types are ${ENTITY_TYPES.join(', ')}`)
      checkRequest(isOneOf(QUOTA_MATCH_TYPES, matchType), 'the match type is unknown')
      checkRequest(
        (matchType === QUOTA_MATCH_TYPES.exact) === (match !== null),
        'an exact match has a name, and no other does',
      )
      types.add(entityType)
    }
    checkRequest(!types.has('ip') || types.size === 1, 'an ip cannot be joined with a user or a client id')
    const isMatch = (entity: QuotaEntity): boolean =>
      (!strict || Object.keys(entity).length === types.size) &&
      components.every(({ entityType, matchType, match }) => {
        const name = entity[entityType as keyof QuotaEntity]
        return matchType === QUOTA_MATCH_TYPES.any ? name !== undefined : name === match
      })
    const entries = state.security.quotas.all.filter(({ entity }) => isMatch(entity))
    return {
      ...EMPTY_MESSAGE,
      entries: entries.map(({ entity, values }) => ({
        entity: partsOf(entity),
        values: QUOTA_ORDER.filter((key) => values.has(key)).map((key) => ({ key, value: values.get(key) })),
      })),
    }
  }),
}))
