// What `dump` makes of a record of an internal topic or a control batch, and which of it is a secret.

import { int16At } from '../codec/bytes.js'
import type { DecodeOptions } from '../codec/decode-options.js'
import type { Deviation } from '../codec/deviations.js'
import { DecodeError } from '../codec/errors.js'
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
import { budget } from './budget.js'
import type { LazyRecord } from './lazy-records.js'
import { complain } from './output.js'
import type { Warnings } from './warnings.js'

export interface Log {
  topic: string
  isMetadata: boolean
  showsSecrets: boolean
  warnings: Warnings
}

export interface Payload {
  type: string
  key?: unknown
  value: unknown
  version?: number
}

export interface Meaning {
  marker?: string
  /** The value's bytes are or may be a secret. */
  isHidden?: boolean
  decoded?: Payload
  /** Why a record that should have been decoded was not. */
  notDecoded?: string
}

interface Format {
  decode: (record: KeyAndValue, options: DecodeOptions) => Payload
  /** For a record to which `decode` gave the type `'unknown'`. */
  whyUnknown: (record: KeyAndValue) => string
}

const MARKERS = ['abort', 'commit']
/** From LeaderChange to KRaftVoters. Only the metadata log has these, and each snapshot of it starts with one. */
const KRAFT_CONTROL_TYPES = [2, 3, 4, 5, 6]

/** What is shown of the records that have secrets. A field that Kafka adds is hidden until it is listed here. */
const PUBLIC_FIELDS: Partial<Record<string, readonly string[]>> = {
  ConfigRecord: ['resourceType', 'resourceName', 'name'],
  DelegationTokenRecord: ['owner', 'requester', 'renewers', 'issueTimestamp', 'maxTimestamp', 'expirationTimestamp'],
  RemoveDelegationTokenRecord: [],
  UserScramCredentialRecord: ['name', 'mechanism', 'iterations'],
}

function int16IfAny(bytes: Uint8Array | null, at: number): number | undefined {
  return bytes !== null && bytes.length >= at + 2 ? int16At(bytes, at) : undefined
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
export const PAYLOAD_DECODERS = new Map<string, Format>([
  ['__cluster_metadata', METADATA],
  ['__consumer_offsets', coordinatorFormat(decodeConsumerOffsetsRecord)],
  ['__share_group_state', coordinatorFormat(decodeShareGroupStateRecord)],
  ['__transaction_state', coordinatorFormat(decodeTransactionStateRecord)],
])

/** A secret in an odd layout may lie where a public field should, so it gets no leniency, and no error quotes its bytes. */
function decodeAs({ decode, whyUnknown }: Format, record: LazyRecord, warnings: Warnings, isSecret = false): Meaning {
  const { offset, key, value } = record
  const subject = `the record at offset ${offset}`
  const { maxElements } = budget
  const deviations: Deviation[] = []
  try {
    const decoded = decode(
      { key, value },
      { lenient: !isSecret, maxElements, onDeviation: (one) => deviations.push(one) },
    )
    for (const deviation of deviations) warnings.add(subject, deviation)
    return decoded.type === 'unknown' ? { notDecoded: whyUnknown({ key, value }) } : { decoded }
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error
    if (error.code === 'LIMIT_EXCEEDED') {
      complain(`the payload of ${subject} has ${error.reason}`)
      return { notDecoded: 'too large' }
    }
    return { notDecoded: isSecret ? 'malformed, and --secrets shows how' : error.message }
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

/** A control record of KRaft's sets `log.isMetadata`. */
export function meaningOf(log: Log, isControl: boolean, record: LazyRecord): Meaning {
  const { key, value } = record
  if (isControl) {
    const type = int16IfAny(key, 2) ?? -1
    log.isMetadata ||= KRAFT_CONTROL_TYPES.includes(type)
    return { marker: MARKERS[type], ...decodeAs(CONTROL, record, log.warnings) }
  }
  const format = PAYLOAD_DECODERS.get(log.topic) ?? (log.isMetadata ? METADATA : undefined)
  const isHidden =
    !log.showsSecrets &&
    value !== null &&
    (holdsMetadataSecret(value) || ((log.isMetadata || format === METADATA) && !isPublicMetadataRecord(value)))
  if (!isHidden) return format === undefined ? {} : decodeAs(format, record, log.warnings)
  if (format !== METADATA) return { isHidden }
  const { decoded, notDecoded } = decodeAs(format, record, log.warnings, true)
  return { isHidden, decoded: decoded && withoutSecrets(decoded), notDecoded }
}
