// Messages that released software writes wrongly. `docs/leniency.md` lists the rows too.

import { int32At } from './bytes.js'
import { LIKE_JAVA, STRICT } from './deviations.js'
import { DecodeError } from './errors.js'
import { UNSUPPORTED_VERSION } from './protocol.js'
import type { Reader } from './reader.js'

interface Fields<Value> {
  readFields(reader: Reader, version: number, isLast: boolean): Value
}

/** Reads a message's fields, and allows for its quirks. */
export type Quirks = <Value>(fields: Fields<Value>, reader: Reader, version: number, isLast: boolean) => Value

interface Quirk {
  /** As errors name it, without the version. */
  message: string
  matches(version: number, body: Uint8Array): boolean
  /** The version whose layout the bytes must then fit. The default is their own. */
  readAs?: number
  /** How many bytes may be left over. The default is none. */
  trailingBytes?: number
}

/** These decode with no option, since their meaning is beyond doubt. */
const NAMED_QUIRKS: Readonly<Record<string, Quirk>> = {
  // It writes the null list of topics in four bytes. A broker reads the flags from those, and leaves three over.
  'librdkafka: all topics': {
    message: 'Metadata request',
    matches: (version, body) => version >= 9 && body.length === (version <= 10 ? 8 : 7) && int32At(body, 0) === 0,
    trailingBytes: 3,
  },
  // Before 1.4 it opens each connection with this request, and writes an empty list into its body, which has no fields.
  'librdkafka: ApiVersions with a list': {
    message: 'ApiVersions request',
    matches: (version, body) => version === 0 && body.length === 4 && int32At(body, 0) === 0,
    trailingBytes: 4,
  },
  // Each of these two writes one empty section of tags too many.
  'librdkafka: SCRAM credentials': {
    message: 'AlterUserScramCredentials request',
    matches: (_, body) => body.at(-1) === 0,
    trailingBytes: 1,
  },
  'kafka-go: an ACL filter': {
    message: 'DescribeAcls request',
    matches: (version, body) => version >= 2 && body.at(-1) === 0,
    trailingBytes: 1,
  },
  'Event Hubs: a refusal with a throttle time': {
    message: 'ApiVersions response',
    matches: (_, body) => body[0] === 0 && body[1] === UNSUPPORTED_VERSION,
    readAs: 1,
  },
  'ApiVersions with no throttle time': {
    message: 'ApiVersions response',
    matches: (version) => version === 1 || version === 2,
    readAs: 0,
  },
  'kafka-go: a subscription with no owned partitions': {
    message: 'ConsumerProtocolSubscription',
    matches: (version) => version === 1,
    readAs: 0,
  },
}

/** What other clients fall back on. A message that was cut short could pass for one, so they need `lenient`. */
const FALLBACKS: readonly Quirk[] = [
  { message: 'ApiVersions response', matches: () => true, readAs: 0, trailingBytes: Infinity },
  { message: 'ConsumerProtocolSubscription', matches: (version) => version > 2, readAs: 2 },
  { message: 'ConsumerProtocolSubscription', matches: (version) => version > 1, readAs: 1 },
  { message: 'ConsumerProtocolSubscription', matches: (version) => version > 1, readAs: 0 },
]

function faultOf(fields: Fields<unknown>, trial: Reader, version: number, isLast: boolean): DecodeError | undefined {
  try {
    return void fields.readFields(trial, version, isLast)
  } catch (error) {
    if (error instanceof DecodeError && error.code !== 'LIMIT_EXCEEDED') return error
    throw error
  }
}

/** The quirk that explains why the bytes do not fit their version, if they do not. */
function quirkAt(
  fields: Fields<unknown>,
  reader: Reader,
  version: number,
  isLast: boolean,
  quirks: readonly Quirk[],
): Quirk | undefined {
  const body = reader.rest()
  const matching = quirks.filter(({ matches }) => matches(version, body))
  if (matching.length === 0) return undefined
  // With nulls taken for empty, nearly any bytes would fit a flexible version.
  const tolerance = reader.tolerance.codes.length > 0 ? LIKE_JAVA : STRICT
  const fault = faultOf(fields, reader.fork(tolerance), version, isLast)
  if (fault === undefined) return undefined
  const quirk = matching.find(({ readAs = version, trailingBytes = 0 }) => {
    const trial = reader.fork(STRICT)
    return faultOf(fields, trial, readAs, false) === undefined && trial.rest().length <= trailingBytes
  })
  if (quirk?.readAs !== undefined) reader.report('OTHER_VERSION', fault.path, fault.offset)
  return quirk
}

/** Undefined for the many messages that have none. Generated code calls this for the others. */
export function quirksOf(name: string): Quirks | undefined {
  const message = name.replace(/(?:Request|Response)$/, (kind) => ` ${kind.toLowerCase()}`)
  const isOwn = (quirk: Quirk): boolean => quirk.message === message
  const named = Object.values(NAMED_QUIRKS).filter(isOwn)
  if (named.length === 0) return undefined
  const byTolerance = { none: [], named, all: [...named, ...FALLBACKS.filter(isOwn)] }
  return (fields, reader, version, isLast) => {
    const quirk = quirkAt(fields, reader, version, isLast, byTolerance[reader.tolerance.quirks])
    if (quirk === undefined) return fields.readFields(reader, version, isLast)
    const value = fields.readFields(reader, quirk.readAs ?? version, false)
    reader.skipRest()
    return value
  }
}
