// What a record of an internal topic or a control batch means, and which of it is a secret.

import type { DecodeOptions } from '../codec/decode-options.js'
import type { Deviation } from '../codec/deviations.js'
import { DecodeError } from '../codec/errors.js'
import { utf8Bytes } from '../codec/utf8.js'
import { CONTROL_RECORD_TYPES } from '../facts/enums.js'
import { HIDDEN, holdsMetadataSecret, isPublicMetadataRecord } from '../inspect/secrets.js'
import { unsignedVarintAt } from '../inspect/spans.js'
import { decodeClusterMetadataRecord, metadataTypeOf } from '../payloads/cluster-metadata.js'
import { controlTypeOf, decodeControlRecord } from '../payloads/control-records.js'
import {
  decodeConsumerOffsetsRecord,
  decodeShareGroupStateRecord,
  decodeTransactionStateRecord,
  type KeyAndValue,
} from '../payloads/internal-topics.js'
import { int16IfAny, type LazyRecord } from './records.js'

export interface LogRecord extends LazyRecord {
  /** Set for the control record that ends a transaction. */
  marker?: 'abort' | 'commit'
  /** The value is or may be a secret, so it was replaced with the text `[hidden]`, as were the secrets in `decoded`. */
  isHidden?: true
  /** A control record or a record of an internal topic, as `kafka-wire/payloads` decodes it. */
  decoded?: { type: string; key?: unknown; value: unknown; version?: number }
  /** Why such a record has no `decoded`. */
  notDecoded?: string
}

/** What is known of the log that a record is in, and how its payloads are read. */
export interface RecordContext {
  topic: string | undefined
  isMetadata: boolean
  secrets: boolean
  maxElements: number | undefined
  onDeviation(deviation: Deviation, subject: string): void
  onTooLarge(message: string): void
}

type Payload = NonNullable<LogRecord['decoded']>
type Meaning = Pick<LogRecord, 'decoded' | 'notDecoded'>

interface Format {
  decode: (record: KeyAndValue, options: DecodeOptions) => Payload
  /** For a record to which `decode` gave the type `'unknown'`. */
  whyUnknown: (record: KeyAndValue) => string
}

/** What is shown of the records that have secrets. A field that Kafka adds is hidden until it is listed here. */
const PUBLIC_FIELDS: Partial<Record<string, readonly string[]>> = {
  ConfigRecord: ['resourceType', 'resourceName', 'name'],
  DelegationTokenRecord: ['owner', 'requester', 'renewers', 'issueTimestamp', 'maxTimestamp', 'expirationTimestamp'],
  RemoveDelegationTokenRecord: [],
  UserScramCredentialRecord: ['name', 'mechanism', 'iterations'],
}

function unknownText(id: number | undefined, type: string | undefined, version: number | undefined): string {
  if (id === undefined) return 'no record type'
  if (type === undefined) return `unknown record type ${id}`
  return version === undefined ? `${type} with no value` : `unknown version ${version} of ${type}`
}

function coordinatorFormat(decode: Format['decode']): Format {
  const whyUnknown = ({ key, value }: KeyAndValue): string => {
    const { type } = decode({ key, value: null }, { lenient: true })
    return unknownText(int16IfAny(key, 0), type === 'unknown' ? undefined : type, int16IfAny(value, 0))
  }
  return { decode, whyUnknown }
}

const METADATA: Format = {
  decode: decodeClusterMetadataRecord,
  whyUnknown({ value }) {
    // Other bytes may be a secret from their start, so none of them is quoted.
    if (value?.[0] !== 1) return 'not a metadata record of frame version 1'
    const { value: id, end } = unsignedVarintAt(value, 1)
    return unknownText(id, metadataTypeOf(id), unsignedVarintAt(value, end).value)
  },
}

const CONTROL: Format = {
  decode: decodeControlRecord,
  whyUnknown({ key, value }) {
    const [keyVersion = 0, id] = [int16IfAny(key, 0), int16IfAny(key, 2)]
    if (keyVersion < 0) return `unknown version ${keyVersion} of a control record's key`
    return unknownText(id, controlTypeOf(id ?? -1), int16IfAny(value, 0))
  },
}

/** By the topics whose records are decoded. */
const PAYLOAD_DECODERS = new Map<string | undefined, Format>([
  ['__cluster_metadata', METADATA],
  ['__consumer_offsets', coordinatorFormat(decodeConsumerOffsetsRecord)],
  ['__share_group_state', coordinatorFormat(decodeShareGroupStateRecord)],
  ['__transaction_state', coordinatorFormat(decodeTransactionStateRecord)],
])

/** A secret in an odd layout may lie where a public field should, so it gets no leniency, and no error quotes its bytes. */
function decodeAs(
  { decode, whyUnknown }: Format,
  record: LazyRecord,
  context: RecordContext,
  isSecret = false,
): Meaning {
  const { offset, key, value } = record
  const subject = `the record at offset ${offset}`
  const { maxElements } = context
  const deviations: Deviation[] = []
  try {
    const decoded = decode(
      { key, value },
      { lenient: !isSecret, maxElements, onDeviation: (one) => deviations.push(one) },
    )
    for (const deviation of deviations) context.onDeviation(deviation, subject)
    return decoded.type === 'unknown' ? { notDecoded: whyUnknown({ key, value }) } : { decoded }
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error
    if (error.code === 'LIMIT_EXCEEDED') {
      context.onTooLarge(`the payload of ${subject} has ${error.reason}`)
      return { notDecoded: 'too large' }
    }
    return { notDecoded: isSecret ? 'malformed' : error.message }
  }
}

function withoutSecrets({ type, value, version }: Payload): Payload {
  const shown = PUBLIC_FIELDS[type]
  if (shown === undefined) return { type, value: HIDDEN, version }
  // A null says that a config was deleted, and gives nothing away.
  const fields = Object.entries(value as Record<string, unknown>).map(([name, field]) => [
    name,
    field === null || shown.includes(name) ? field : HIDDEN,
  ])
  return { type, value: Object.fromEntries(fields), version }
}

export function withMeaning(context: RecordContext, isControl: boolean, record: LazyRecord): LogRecord {
  const { key, value } = record
  if (isControl) {
    const marker = (['abort', 'commit'] as const).find((name) => CONTROL_RECORD_TYPES[name] === int16IfAny(key, 2))
    return { ...record, ...(marker && { marker }), ...decodeAs(CONTROL, record, context) }
  }
  const format = PAYLOAD_DECODERS.get(context.topic) ?? (context.isMetadata ? METADATA : undefined)
  const isHidden =
    !context.secrets &&
    value !== null &&
    (holdsMetadataSecret(value) || ((context.isMetadata || format === METADATA) && !isPublicMetadataRecord(value)))
  if (!isHidden) return format === undefined ? record : { ...record, ...decodeAs(format, record, context) }
  const meaning = format === METADATA ? decodeAs(format, record, context, true) : {}
  if (meaning.decoded) meaning.decoded = withoutSecrets(meaning.decoded)
  return { ...record, value: utf8Bytes(HIDDEN), isHidden, ...meaning }
}
