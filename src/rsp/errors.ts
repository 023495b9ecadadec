import type { Api, ResponseOf } from '../codec/api.js'
import { isBytes } from '../codec/bytes.js'
import { quote } from '../codec/describe.js'
import { isErrorCode, partitionIn, topicNameIn } from '../facts/places.js'
import { BrokerError } from '../frame/broker-error.js'
import { errorAt, expectExchange, partitionPlace, topicNamer } from './common.js'

export interface PlacedError {
  /** The field that holds the code, such as `responses[0].partitions[2].errorCode`. */
  path: string
  /** Where the code is about a topic or a partition. */
  topic?: string
  partition?: number
  error: BrokerError
}

interface Asked {
  api: Api
  body?: object
}

type Struct = Record<string, unknown>
type NameOf = ReturnType<typeof topicNamer>

const OTHER_SUBJECT_KEYS = [
  'groupId',
  'transactionalId',
  'resourceName',
  'memberId',
  'user',
  'feature',
  'logDir',
  'key',
]

function isStruct(value: unknown): value is Struct {
  return typeof value === 'object' && value !== null && !isBytes(value)
}

function* topicsWithIds(value: unknown): Generator<{ name: string | undefined; topicId: string }> {
  if (!isStruct(value)) return
  if (typeof value.topicId === 'string') yield { name: topicNameIn(value), topicId: value.topicId }
  else for (const inner of Object.values(value)) yield* topicsWithIds(inner)
}

/** `trail` holds the keys down to the code. */
function describe(apiName: string, body: Struct, trail: readonly string[], nameOf: NameOf): PlacedError {
  const found: Omit<PlacedError, 'error'> = { path: '' }
  const steps: string[] = []
  let subject: unknown
  let struct = body
  for (const [depth, key] of trail.entries()) {
    steps.push(Array.isArray(struct) ? `[${key}]` : depth === 0 ? key : `.${key}`)
    const name = topicNameIn(struct)
    const topic = typeof struct.topicId === 'string' ? nameOf({ name, topicId: struct.topicId }) : name
    const partition = partitionIn(struct)
    if (topic) found.topic = topic
    if (partition !== undefined) found.partition = partition
    subject =
      OTHER_SUBJECT_KEYS.map((name) => struct[name]).find((value) => value && typeof value === 'string') ?? subject
    if (depth < trail.length - 1) struct = struct[key] as Struct
  }
  // One flat string takes less memory than the tree of parts that `+` makes.
  found.path = steps.join('')
  const key = trail.at(-1)!
  const place =
    found.topic === undefined
      ? apiName + (typeof subject === 'string' ? `: ${quote(subject)}` : '')
      : partitionPlace(apiName, found.topic, found.partition ?? -1)
  const errorMessage = struct[key.replace(/Code$/, 'Message')] as string | null | undefined
  return Object.assign(found, { error: errorAt(place, struct[key] as number, { errorMessage }) })
}

function visitErrors(value: Struct, trail: string[], visit: () => void): void {
  for (const key in value) {
    const inner = value[key]
    trail.push(key)
    if (inner !== 0 && typeof inner === 'number' && isErrorCode(key)) visit()
    // A list of numbers holds no code.
    else if (isStruct(inner) && typeof inner[0] !== 'number') visitErrors(inner, trail, visit)
    trail.pop()
  }
}

function findErrors(request: Asked, body: object, most: number): PlacedError[] {
  expectExchange(request, body)
  const found: PlacedError[] = []
  const trail: string[] = []
  let nameOf: NameOf | undefined
  visitErrors(body as Struct, trail, () => {
    if (found.length === most) return
    nameOf ??= topicNamer([...topicsWithIds(request.body)], request.body)
    found.push(describe(request.api.name, body as Struct, trail, nameOf))
  })
  return found
}

/** Every error code in a response of any API, at any depth, with its place. */
export function errors<Request extends Asked>(request: Request, body: ResponseOf<Request['api']>): PlacedError[] {
  return findErrors(request, body, Infinity)
}

export function firstError(request: Asked, body: object): BrokerError | undefined {
  return findErrors(request, body, 1)[0]?.error
}

/** Throws the first of `errors`, with the rest as its `others`. Gives the body back when there is none. */
export function check<Request extends Asked>(
  request: Request,
  body: ResponseOf<Request['api']>,
): ResponseOf<Request['api']> {
  const [first, ...others] = errors(request, body).map(({ error }) => error)
  if (first === undefined) return body
  const error = new BrokerError(first.errorCode, { errorMessage: first.errorMessage, others })
  error.message = others.length > 0 ? `${first.message}; and ${others.length} more` : first.message
  throw error
}
