import { printable, show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkKeys, checkObject, checkText } from '../codec/values.js'
import { QUOTA_MATCH_TYPES } from '../facts/enums.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { AlterClientQuotas } from '../schemas/codecs/AlterClientQuotas.js'
import { DescribeClientQuotas } from '../schemas/codecs/DescribeClientQuotas.js'
import { validationOf, type ValidateOptions } from './admin-options.js'
import { distinct, mapEntries, named } from './arguments.js'
import { choose, type VersionChoice } from './version-choice.js'

export const ENTITY_TYPES = ['user', 'client-id', 'ip'] as const

type EntityType = (typeof ENTITY_TYPES)[number]

/** Whom quotas apply to, such as `{ user: 'alice' }`. Null stands for the default, which covers all that have none. */
export type QuotaEntity = Partial<Record<EntityType, string | null>>

/** As an entity, and `true` matches any name. */
export type QuotaFilter = Partial<Record<EntityType, string | null | true>>

export interface QuotaChange {
  entity: QuotaEntity
  /** Such as `{ producer_byte_rate: 1_000_000 }`. Null removes a quota. */
  quotas: Readonly<Record<string, number | null>>
}

/** A type that is there and undefined is refused, since leaving it out would mean other clients. */
function partsOf<Name>(path: string, entity: Partial<Record<EntityType, Name>>): [EntityType, Name][] {
  checkKeys(path, entity, ENTITY_TYPES)
  return ENTITY_TYPES.filter((type) => type in entity).map((type) => [type, entity[type] as Name])
}

/** Lists the quotas of the entities that match. With `strict`, an entity may have no part that the filter lacks. Goes to any broker. */
export function describeClientQuotas(
  versions: VersionChoice,
  filter: QuotaFilter = {},
  options: { strict?: boolean } = {},
): KafkaRequest<typeof DescribeClientQuotas> {
  const components = partsOf('filter', filter).map(([entityType, name]) => {
    if (name === null || name === true)
      return { entityType, matchType: name ? QUOTA_MATCH_TYPES.any : QUOTA_MATCH_TYPES.default, match: null }
    return { entityType, matchType: QUOTA_MATCH_TYPES.exact, match: checkText(`filter.${entityType}`, name) }
  })
  const { strict } = checkKeys('options', options, ['strict'])
  return make(DescribeClientQuotas, choose(DescribeClientQuotas, versions).pick(), { components, strict })
}

function operationOf([key, value]: [string, number | null]): { key: string; value: number; remove: boolean } {
  if (value !== null && !Number.isFinite(value))
    throw invalidValue(`quotas.${printable(key)}`, `${show(value)} is not a number or null`)
  return { key, value: value ?? 0, remove: value === null }
}

/** Sets or removes the quotas that it lists. Goes to any broker. */
export function alterClientQuotas(
  versions: VersionChoice,
  changes: readonly QuotaChange[],
  options: ValidateOptions = {},
): KafkaRequest<typeof AlterClientQuotas> {
  const entries = mapEntries('changes', changes, ['entity', 'quotas'], ({ entity, quotas }) => ({
    entity: partsOf('entity', entity).map(([entityType, name]) => ({
      entityType,
      entityName: name === null ? null : checkText(`entity.${entityType}`, name),
    })),
    ops: Object.entries(checkObject('quotas', quotas)).map(operationOf),
  }))
  distinct('changes', entries, ({ entity }) =>
    entity.map((part) => `${part.entityType} ${named(part.entityName)}`).join(' with '),
  )
  return make(AlterClientQuotas, choose(AlterClientQuotas, versions).pick(), {
    entries,
    validateOnly: validationOf(options),
  })
}
