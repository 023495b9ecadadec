import type { Api, ResponseOf } from '../codec/api.js'
import { isBytes } from '../codec/bytes.js'
import { quote } from '../codec/describe.js'
import { joinPath } from '../codec/errors.js'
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

/** A struct or a list, and the way to it from the body. */
interface Visit {
  value: Struct
  key: string | number
  outer: Visit | undefined
  /** Worked out at the first error inside, and kept for the others. */
  about: About | undefined
}

interface About {
  path: string
  topic?: string
  partition?: number
  subject?: string
}

function pathTo(outerPath: string, key: string | number): string {
  return typeof key === 'number' ? `${outerPath}[${key}]` : joinPath(outerPath, key)
}

function aboutOf(visit: Visit, nameOf: NameOf): About {
  if (visit.about !== undefined) return visit.about
  const { value, key } = visit
  const outer: About = visit.outer === undefined ? { path: '' } : aboutOf(visit.outer, nameOf)
  const name = topicNameIn(value)
  const subjectKey = OTHER_SUBJECT_KEYS.find((own) => value[own] && typeof value[own] === 'string')
  return (visit.about = {
    path: pathTo(outer.path, key),
    topic: (typeof value.topicId === 'string' ? nameOf({ name, topicId: value.topicId }) : name) || outer.topic,
    partition: partitionIn(value) ?? outer.partition,
    subject: subjectKey === undefined ? outer.subject : (value[subjectKey] as string),
  })
}

function describe(apiName: string, struct: Struct, key: string, about: About): PlacedError {
  const { topic, partition, subject } = about
  const place =
    topic === undefined
      ? apiName + (subject === undefined ? '' : `: ${quote(subject)}`)
      : partitionPlace(apiName, topic, partition ?? -1)
  const errorMessage = key === 'errorCode' ? struct.errorMessage : struct[key.replace(/Code$/, 'Message')]
  const found = { path: pathTo(about.path, key) } as PlacedError
  if (topic !== undefined) found.topic = topic
  if (partition !== undefined) found.partition = partition
  found.error = errorAt(place, struct[key] as number, { errorMessage: errorMessage as string | null | undefined })
  return found
}

function findErrors(request: Asked, body: object, most: number): PlacedError[] {
  expectExchange(request, body)
  const found: PlacedError[] = []
  let nameOf: NameOf | undefined
  const search = (value: Struct, key: string | number, outer?: Visit): void => {
    const visit: Visit = { value, key, outer, about: undefined }
    if (Array.isArray(value)) {
      // A list of numbers or of names holds no code.
      if (typeof value[0] !== 'object') return
      for (let index = 0; index < value.length && found.length < most; index++)
        if (isStruct(value[index])) search(value[index] as Struct, index, visit)
      return
    }
    for (const name in value) {
      const inner = value[name]
      if (isStruct(inner)) search(inner, name, visit)
      else if (inner !== 0 && typeof inner === 'number' && isErrorCode(name) && found.length < most) {
        nameOf ??= topicNamer([...topicsWithIds(request.body)], request.body)
        found.push(describe(request.api.name, value, name, aboutOf(visit, nameOf)))
      }
    }
  }
  search(body as Struct, '')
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
