import type { Api, ResponseInitOf } from '../codec/api.js'
import { kindOf } from '../codec/describe.js'
import { invalidValue, within } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { MAX_PORT } from '../codec/protocol.js'
import { checkArray, checkInteger, checkObject, checkString } from '../codec/values.js'
import { fieldsIn, knownFields, type Struct } from '../inspect/fields.js'
import { cachedPlans, checkRequest, type ApiAndVersion } from './plans.js'

/** Where a response tells a client to find a node. */
export interface AdvertisedAddress {
  nodeId: number
  host: string
  port: number
  /** Only in DescribeQuorum, which lists the controllers' listeners by name. A broker may have the same `nodeId`. */
  listener?: string
}

export type AddressMapper = (address: AdvertisedAddress) => { host: string; port: number }

interface AddressPlan {
  nodeIdField: string | undefined
  isAddress: boolean
  isListener: boolean
  inner: { field: FieldSchema; plan: AddressPlan }[]
}

const NODE_ID_FIELDS = ['nodeId', 'brokerId']

/** A host and port that belong to no node, such as those of a Streams application, are not advertised addresses. */
function planOf(all: readonly FieldSchema[], version: number, isInNode: boolean): AddressPlan {
  const fields = fieldsIn(all, version)
  const scalars = fields.filter(({ array }) => !array)
  const hasString = (wanted: string): boolean => scalars.some(({ name, type }) => name === wanted && type === 'string')
  const nodeId =
    scalars.find(({ name }) => NODE_ID_FIELDS.includes(name)) ??
    scalars.find(({ entityType }) => entityType === 'brokerId')
  const hasNode = isInNode || nodeId !== undefined
  return {
    nodeIdField: nodeId?.name,
    isAddress: hasNode && hasString('host') && scalars.some(({ name }) => name === 'port'),
    isListener: nodeId === undefined && hasString('name'),
    inner: fields
      .flatMap((field) => (field.fields ? [{ field, plan: planOf(field.fields, version, hasNode) }] : []))
      .filter(({ plan }) => holdsAddress(plan)),
  }
}

function holdsAddress({ isAddress, inner }: AddressPlan): boolean {
  return isAddress || inner.length > 0
}

const planFor = /* @__PURE__ */ cachedPlans((message, version) => planOf(knownFields(message), version, false))

function withAddress(struct: Struct, plan: AddressPlan, nodeId: number, mapper: AddressMapper): Struct {
  const { host, port, name } = struct as { host?: string; port?: number; name?: string }
  // An answer with an error has an empty host and the port -1.
  if (!host || port === undefined || port <= 0 || port > MAX_PORT) return struct
  const address = plan.isListener ? { nodeId, host, port, listener: name ?? '' } : { nodeId, host, port }
  const mapped = mapper(address)
  if (typeof mapped !== 'object' || mapped === null || mapped instanceof Promise)
    throw invalidValue('host', `the mapper gave ${kindOf(mapped)}, and not a host and a port`)
  if (mapped.host === host && mapped.port === port) return struct
  return {
    ...struct,
    host: checkString('host', mapped.host),
    port: checkInteger('port', mapped.port, 0, MAX_PORT, 'a port'),
  }
}

function mapStruct(struct: Struct, plan: AddressPlan, outerNodeId: number, mapper: AddressMapper): Struct {
  const nodeId = plan.nodeIdField === undefined ? outerNodeId : ((struct[plan.nodeIdField] ?? 0) as number)
  let result = plan.isAddress ? withAddress(struct, plan, nodeId, mapper) : struct
  for (const { field, plan: innerPlan } of plan.inner) {
    const value = struct[field.name]
    if (value == null) continue
    const items = field.array ? checkArray(field.name, value as Struct[]) : [value as Struct]
    const mapped = items.map((item, index) => {
      try {
        return mapStruct(checkObject('', item), innerPlan, nodeId, mapper)
      } catch (error) {
        throw within(error, field.array ? `${field.name}[${index}]` : field.name)
      }
    })
    if (mapped.some((item, index) => item !== items[index]))
      result = { ...result, [field.name]: field.array ? mapped : mapped[0] }
  }
  return result
}

/**
 * A response body with each advertised address replaced. It is `body` itself if no address changed. The empty address of an
 * entry with an error is skipped.
 */
export function mapAddresses<Request extends ApiAndVersion, Body extends ResponseInitOf<Request['api']>>(
  request: Request,
  body: Body,
  mapper: AddressMapper,
): Body {
  const { api, version } = checkRequest(request)
  if (typeof mapper !== 'function') throw invalidValue('mapper', `${kindOf(mapper)} is not a function`)
  return mapStruct(checkObject('body', body) as Struct, planFor(api.response, version), -1, mapper) as Body
}

/**
 * The versions at which an API's response can hold an advertised address, or undefined if there are none. `max` is the
 * last version that we can read: an address in a later one would lead a client past a proxy.
 */
export function versionsWithAddresses(api: Api): { min: number; max: number } | undefined {
  for (let version = api.minVersion; version <= api.maxVersion; version++)
    if (holdsAddress(planFor(api.response, version))) return { min: version, max: api.maxVersion }
  return undefined
}
