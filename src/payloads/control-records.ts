// The key of a control record is two int16s: a version, and the type. Its value starts with an int16 version too, which
// comes before the fields of a marker, and is the first field of each of KRaft's records.

import { readSettingsOf, type DecodeOptions } from '../codec/decode-options.js'
import { show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { stepsOf, type MessageCodec } from '../codec/message.js'
import { Reader } from '../codec/reader.js'
import { isCommit, type TxnOutcome } from '../codec/records/control.js'
import { checkBytes, checkKeys, checkObject } from '../codec/values.js'
import { CONTROL_RECORD_TYPES } from '../facts/enums.js'
import { EndTxnMarker, type EndTxnMarkerInit } from '../schemas/payloads/codecs/EndTxnMarker.js'
import { KRaftVersionRecord } from '../schemas/payloads/codecs/KRaftVersionRecord.js'
import { LeaderChangeMessage } from '../schemas/payloads/codecs/LeaderChangeMessage.js'
import { SnapshotFooterRecord } from '../schemas/payloads/codecs/SnapshotFooterRecord.js'
import { SnapshotHeaderRecord } from '../schemas/payloads/codecs/SnapshotHeaderRecord.js'
import { VotersRecord } from '../schemas/payloads/codecs/VotersRecord.js'
import { bytesOfUnknown, entryOfType, type KeyAndValue, type UnknownRecord } from './internal-topics.js'
import { encodePrefixed, openPrefixed } from './prefixed.js'

/** Each is at the index that is its type. */
const CONTROL_TYPES = [
  'EndTxnMarker',
  'EndTxnMarker',
  'LeaderChangeMessage',
  'SnapshotHeaderRecord',
  'SnapshotFooterRecord',
  'KRaftVersionRecord',
  'VotersRecord',
] as const

const CONTROL_RECORDS = {
  EndTxnMarker,
  LeaderChangeMessage,
  SnapshotHeaderRecord,
  SnapshotFooterRecord,
  KRaftVersionRecord,
  VotersRecord,
}

type KRaftCodecs = Omit<typeof CONTROL_RECORDS, 'EndTxnMarker'>

/** Narrow it by `type`. Only the metadata log and its snapshots have others than `'EndTxnMarker'`. */
export type ControlRecord =
  | { type: 'EndTxnMarker'; outcome: TxnOutcome; value: EndTxnMarker; version: number }
  | {
      [Type in keyof KRaftCodecs]: { type: Type; value: ReturnType<KRaftCodecs[Type]['decode']>; version: number }
    }[keyof KRaftCodecs]
  | UnknownRecord

export type ControlRecordInit =
  | { type: 'EndTxnMarker'; outcome: TxnOutcome; value: EndTxnMarkerInit; version?: number }
  | {
      [Type in keyof KRaftCodecs]: {
        type: Type
        value: Parameters<KRaftCodecs[Type]['encode']>[0]
        /** The same as the field `version` of the value. The default is 0, which is all that Kafka writes. */
        version?: number
      }
    }[keyof KRaftCodecs]
  | UnknownRecord

export function controlTypeOf(id: number): keyof typeof CONTROL_RECORDS | undefined {
  return CONTROL_TYPES[id]
}

/** Reads a record of a control batch, from any topic. */
export function decodeControlRecord(record: KeyAndValue, options: DecodeOptions | undefined): ControlRecord
/** With no options. As a signature of its own, this can be passed to `map`. */
export function decodeControlRecord(record: KeyAndValue): ControlRecord
export function decodeControlRecord(record: KeyAndValue, options?: DecodeOptions): ControlRecord {
  const settings = readSettingsOf(options)
  const { key, value } = checkObject('record', record)
  const unknown: UnknownRecord = { type: 'unknown', key, value }
  if (key === null || value === null || checkBytes('key', key).length < 4) return unknown
  // As in Java, a newer version of the key has its type in the same place.
  const { prefix: keyVersion, reader: keyReader } = openPrefixed('key', key, settings)
  const id = keyReader.int16('type')
  const type = controlTypeOf(id)
  if (keyVersion < 0 || type === undefined) return unknown

  const message = stepsOf<object, never>(CONTROL_RECORDS[type])
  const { prefix: version, reader } = openPrefixed(type, value, settings)
  if (!message.has(version)) return unknown
  if (type !== 'EndTxnMarker')
    return { type, value: message.read(new Reader(value, 0, settings), version, true), version } as ControlRecord
  const outcome = id === CONTROL_RECORD_TYPES.commit ? 'commit' : 'abort'
  return { type, outcome, value: message.read(reader, version, true) as EndTxnMarker, version }
}

export function encodeControlRecord(record: ControlRecordInit): KeyAndValue {
  checkObject('record', record)
  if (record.type === 'unknown') return bytesOfUnknown(record)
  const keyOf = (id: number): Uint8Array => Uint8Array.of(0, 0, 0, id)
  if (record.type === 'EndTxnMarker') {
    const { outcome, value, version = 0 } = checkKeys('record', record, ['type', 'outcome', 'value', 'version'])
    return {
      key: keyOf(Number(isCommit(outcome))),
      value: encodePrefixed(version, EndTxnMarker, checkObject('value', value), version),
    }
  }
  const { type, value, version } = checkKeys('record', record, ['type', 'value', 'version'])
  const codec = entryOfType<MessageCodec>(CONTROL_RECORDS, type)
  const valueVersion = checkObject('value', value).version ?? version ?? 0
  if ((version ?? valueVersion) !== valueVersion)
    throw invalidValue('version', `${show(version)} is not the version in the value, ${show(valueVersion)}`)
  return {
    key: keyOf(CONTROL_TYPES.indexOf(type)),
    value: codec.encode({ ...value, version: valueVersion }, valueVersion),
  }
}
