// Two clusters' answers to one request, compared but for what `overlooked.ts` lists. No I/O.

import type { Api } from '../codec/api.js'
import { toBase64 } from '../codec/base64.js'
import { isBytes } from '../codec/bytes.js'
import { DecodeError, joinPath } from '../codec/errors.js'
import { groupBy } from '../codec/group-by.js'
import { decodeBatches } from '../codec/records/decode.js'
import type { RecordBatch } from '../codec/records/types.js'
import { CODE_FIELDS, partitionIn } from '../facts/places.js'
import { toWords } from '../inspect/field-words.js'
import type { Struct } from '../inspect/fields.js'
import type { Json } from '../inspect/json.js'
import { HIDDEN, isSecret } from '../inspect/secrets.js'
import type { IdPairs, Side } from './id-pairs.js'
import * as overlooked from './overlooked.js'

export interface FieldDifference {
  /** As in `explain`, with the indexes of the recorded answer. It is empty where the answers differ as a whole. */
  path: string
  /** The topic's name, or its id if no name is known. */
  topic?: string
  partition?: number
  /** Errors are named, keys and values are text or hex, and secrets are hidden. A side that lacks the item has none. */
  recorded?: Json
  replayed?: Json
}

export interface Found extends FieldDifference {
  /** The path of the partition, or else of the outermost item, that holds it. */
  entry: string
}

/** What a replay adds, for `OVERLOOKED_IN_REPLAY`. */
export interface ReplayContext {
  startedAt: number
  recordedNodeIds: readonly number[]
  replayedNodeIds: readonly number[]
  topicNames: ReadonlyMap<string, string>
  /** What the other cluster has for an epoch or a broker's name in this field of a recorded struct. */
  counterpartOf(field: string, holder: Struct): unknown
}

export interface CompareOptions {
  /** It gets the pairs that the answers show. */
  ids: IdPairs
  recordedAt: number
  replay?: ReplayContext
  /** Whether the client made this id up, so that both must have the same. */
  isClientsOwn?(kind: overlooked.IdKind, id: unknown): boolean
  /** The recorded answer is one broker's share of the list that the replayed one has whole. */
  isShare?: boolean
}

interface Place extends Pick<Found, 'path' | 'entry' | 'topic' | 'partition'> {
  isUnderSensitive?: boolean
  /** Inside a batch, whose clock gave its times. */
  clock?: 'client' | 'broker'
  isMarker?: boolean
}

const ORDERED_LISTS = ['batches', 'records', 'headers']
/** An item that differs is compared with the other side's that has the same of these. */
const NAMING_FIELDS =
  /^(name|topic|key|index|partition|topicName|resource(Name|Type)|\w+Index|(topic|group|member|transactional)Id)$/
const MAX_SHOWN_BYTES = 1000

const isStruct = (value: unknown): value is Struct =>
  typeof value === 'object' && value !== null && !isBytes(value) && !Array.isArray(value)

const isSameBytes = (a: Uint8Array, b: Uint8Array): boolean => Buffer.compare(a, b) === 0

/** A last batch that is cut off is dropped, and the CRC follows from the rest. */
function batchesIn(bytes: Uint8Array): { batches: Omit<RecordBatch, 'crc'>[] } | { unreadable: string } {
  try {
    return { batches: decodeBatches(bytes).batches.map(({ crc: _, ...batch }) => batch) }
  } catch (error) {
    if (error instanceof DecodeError) return { unreadable: error.message }
    throw error
  }
}

function bytesText(bytes: Uint8Array): string {
  const start = Buffer.from(bytes.subarray(0, MAX_SHOWN_BYTES))
  const text = /[\0\ufffd]/.test(String(start)) ? `0x${start.toString('hex')}` : String(start)
  return start.length < bytes.length ? `${text}... (${bytes.length} bytes)` : text
}

class Comparison {
  readonly found: Found[] = []
  readonly #messageName: string
  readonly #options: CompareOptions

  constructor(api: Api, options: CompareOptions) {
    this.#messageName = api.response.name
    this.#options = options
  }

  struct(recorded: Struct, replayed: Struct, outer: Place): void {
    const { replay } = this.#options
    const code = CODE_FIELDS.find((name) => name in recorded)
    if (replay && code && overlooked.isTransientInReplay(recorded[code])) return
    const place = this.#placeIn(recorded, outer)
    // Another error explains whatever else differs.
    const names = code && recorded[code] !== replayed[code] ? [code] : Object.keys({ ...recorded, ...replayed })
    for (const name of names) {
      if (overlooked.isOwnText(name) || (replay && overlooked.isOwnPlaceOrPace(name, recorded))) continue
      // A marker's value is the epoch of its coordinator.
      if (replay && place.isMarker && name === 'value') continue
      this.#field(name, recorded, replayed, { ...place, path: joinPath(place.path, name) })
    }
  }

  #placeIn(struct: Struct, outer: Place): Place {
    const place = { ...outer }
    const { topicId, timestampType, control } = struct
    const hasId = overlooked.idKindOf('topicId', topicId)
    const isTopic = hasId || Object.keys(struct).some((name) => /^partition(s|Responses)$/.test(name))
    const topic = isTopic && (struct.name || struct.topic || struct.topicName)
    if (topic || hasId)
      place.topic = (topic || (this.#options.replay?.topicNames.get(`${topicId}`) ?? topicId)) as string
    const partition = partitionIn(struct)
    if (partition !== undefined) place.partition = partition
    if (partition !== undefined || outer.entry === '') place.entry = outer.path
    if (struct.isSensitive === true) place.isUnderSensitive = true
    if (timestampType === undefined) return place
    return {
      ...place,
      isMarker: control === true,
      clock: control || timestampType !== 'create_time' ? 'broker' : 'client',
    }
  }

  #field(name: string, recordedHolder: Struct, replayedHolder: Struct, place: Place): void {
    const [recorded, replayed] = [recordedHolder[name], replayedHolder[name]]
    if (isBytes(recorded) && isBytes(replayed) && isSameBytes(recorded, replayed) && name !== 'records') return
    if ([recordedHolder, replayedHolder].some((holder) => isSecret(name, holder, place.isUnderSensitive))) {
      const [was, is] = [recorded, replayed].map((value) => (isBytes(value) ? bytesText(value) : value))
      const isSame = was === is || (was === HIDDEN && is !== null)
      if (!isSame) this.#add(name, place, recorded && HIDDEN, replayed && HIDDEN)
    } else if (name === 'records' && isBytes(recorded) && isBytes(replayed))
      this.struct(batchesIn(recorded), batchesIn(replayed), place)
    else if (Array.isArray(recorded) && Array.isArray(replayed)) this.#list(name, recorded, replayed, place)
    else if (this.#options.replay?.counterpartOf(name, recordedHolder) !== replayed || replayed === undefined)
      this.#value(name, recorded, replayed, place)
  }

  #value(name: string, recorded: unknown, replayed: unknown, place: Place): void {
    if (isStruct(recorded) && isStruct(replayed)) this.struct(recorded, replayed, place)
    else if (!this.#isAlike(name, recorded, replayed, place)) this.#add(name, place, recorded, replayed)
  }

  #isAlike(name: string, recorded: unknown, replayed: unknown, { clock }: Place): boolean {
    const { ids, recordedAt, replay } = this.#options
    const kind = this.#idKindOf(name, recorded)
    if (kind && this.#idKindOf(name, replayed)) return ids.pair(kind, recorded, replayed)
    if (recorded === replayed) return true
    if (overlooked.isOwnPort(name, recorded)) return overlooked.isOwnPort(name, replayed)
    if (overlooked.isOwnTime(name, recorded, recordedAt) && overlooked.isOwnTime(name, replayed, Date.now())) {
      // ListOffsets does not say whose time it gives, and a client's is from before the replay.
      const mayBeClients = replay && clock === undefined && name === 'timestamp'
      return mayBeClients ? (replayed as bigint) >= replay.startedAt : clock !== 'client'
    }
    if (!replay || typeof recorded !== 'number' || recorded < 0) return false
    if (overlooked.isNodeId(name)) return replay.replayedNodeIds.includes(replayed as number)
    return overlooked.isOwnEpoch(name) && (replayed as number) >= 0
  }

  #idKindOf(name: string, value: unknown): overlooked.IdKind | undefined {
    const kind = overlooked.idKindOf(name, value)
    return kind && !this.#options.isClientsOwn?.(kind, value) ? kind : undefined
  }

  #list(name: string, recorded: unknown[], replayed: unknown[], place: Place): void {
    const { replay, isShare } = this.#options
    const hasOtherSize = replay && replay.recordedNodeIds.length !== replay.replayedNodeIds.length
    const isSpread = hasOtherSize && overlooked.growsWithCluster(name) && recorded.length > 0 && replayed.length > 0
    const partners = ORDERED_LISTS.includes(name)
      ? new Map([...recorded.keys()].slice(0, replayed.length).map((index) => [index, index]))
      : this.#pairItems(name, recorded, replayed)
    const placeOf = (index: number): Place => ({ ...place, path: `${place.path}[${index}]` })
    const addLone = (item: unknown, index: number, side: Side): void => {
      if (isSpread || (replay && isStruct(item) && item.isInternal)) return
      const itemPlace = isStruct(item) ? this.#placeIn(item, placeOf(index)) : placeOf(index)
      // An item that is too many at one moment may be the one that is missing at another.
      const at = { ...itemPlace, entry: place.entry }
      this.#add(name, at, side === 'recorded' ? item : undefined, side === 'replayed' ? item : undefined)
    }
    recorded.forEach((item, index) => {
      if (partners.has(index)) this.#value(name, item, replayed[partners.get(index)!], placeOf(index))
      else addLone(item, index, 'recorded')
    })
    const taken = new Set(partners.values())
    let next = recorded.length
    if (!isShare) replayed.forEach((item, index) => taken.has(index) || addLone(item, next++, 'replayed'))
  }

  /** From each recorded item's index to its partner's: first those that are alike, and then those with the same name. */
  #pairItems(name: string, recorded: unknown[], replayed: unknown[]): Map<number, number> {
    const [partners, free] = [new Map<number, number>(), new Set(replayed.keys())]
    const namesOf = (item: unknown, side: Side): string => {
      const names = isStruct(item) ? Object.entries(item).filter(([field]) => NAMING_FIELDS.test(field)) : []
      // A topic that is unknown to one side has a name there, and no id.
      const hasName = names.some(([field, value]) => value && /^(name|topic|topicName)$/.test(field))
      return this.#keyOf(name, Object.fromEntries(names.filter(([field]) => !hasName || field !== 'topicId')), side)
    }
    for (const keyOf of [(item: unknown, side: Side) => this.#keyOf(name, item, side), namesOf]) {
      const waiting = groupBy([...free].reverse(), (index) => keyOf(replayed[index], 'replayed'))
      recorded.forEach((item, index) => {
        const partner = partners.has(index) || free.size === 0 ? undefined : waiting.get(keyOf(item, 'recorded'))?.pop()
        if (partner !== undefined && free.delete(partner)) partners.set(index, partner)
      })
    }
    return partners
  }

  /** The same text for two values that are alike. It leaves out records, which are large. */
  #keyOf(name: string, value: unknown, side: Side): string {
    const { ids, recordedAt, replay } = this.#options
    if (overlooked.isOwnText(name) || overlooked.isOwnPort(name, value) || name === 'records') return ''
    if (overlooked.isOwnTime(name, value, side === 'recorded' ? recordedAt : Date.now())) return ''
    if (Array.isArray(value)) return `[${value.map((item) => this.#keyOf(name, item, side)).sort()}]`
    if (isStruct(value)) {
      const own = (field: string): unknown =>
        (side === 'recorded' && replay?.counterpartOf(field, value)) || value[field]
      return `{${Object.keys(value).map((field) => this.#keyOf(field, own(field), side))}}`
    }
    if (isBytes(value)) return toBase64(value)
    if (replay && (overlooked.isNodeId(name) || overlooked.isOwnEpoch(name))) return ''
    const kind = this.#idKindOf(name, value)
    if (kind === undefined) return typeof value === 'string' ? JSON.stringify(value) : String(value)
    const partner = ids.partnerOf(kind, side, value)
    return partner === undefined ? kind : `${kind} ${side === 'recorded' ? value : partner}`
  }

  #add(name: string, place: Place, recorded: unknown, replayed: unknown): void {
    const { path, entry, topic, partition, isUnderSensitive } = place
    const parts = {
      topic,
      partition,
      recorded: this.#shown(name, recorded, isUnderSensitive),
      replayed: this.#shown(name, replayed, isUnderSensitive),
    }
    this.found.push({
      path,
      entry,
      ...Object.fromEntries(Object.entries(parts).filter(([, part]) => part !== undefined)),
    })
  }

  #shown(name: string, value: unknown, isUnderSensitive = false): Json | undefined {
    if (isBytes(value)) return name === 'records' ? this.#shown(name, batchesIn(value)) : bytesText(value)
    if (Array.isArray(value)) return value.map((item) => this.#shown(name, item, isUnderSensitive)!)
    if (!isStruct(value)) {
      const word = toWords(this.#messageName, name, value)
      return (typeof word === 'bigint' ? String(word) : word) as Json | undefined
    }
    const hides = isUnderSensitive || value.isSensitive === true
    // An error message may quote a secret.
    const shown = Object.entries(value).filter(([field]) => !overlooked.isOwnText(field))
    const fields = shown.map(([field, inner]) => [
      field,
      inner && isSecret(field, value, hides) ? HIDDEN : this.#shown(field, inner, hides),
    ])
    return Object.fromEntries(fields) as Json
  }
}

export function compareAnswers(api: Api, recorded: object, replayed: object, options: CompareOptions): Found[] {
  const comparison = new Comparison(api, options)
  comparison.struct(recorded as Struct, replayed as Struct, { path: '', entry: '' })
  return comparison.found
}
