// A recorded request in the ids and epochs of the other cluster. No I/O.

import { isBytes } from '../codec/bytes.js'
import { DecodeError } from '../codec/errors.js'
import { scanBatches } from '../codec/records/scan.js'
import { stampBatch } from '../codec/records/stamp.js'
import { CONFIG_RESOURCE_TYPES } from '../facts/enums.js'
import type { Struct } from '../inspect/fields.js'
import { IdPairs } from './id-pairs.js'
import { idKindOf, isNodeId } from './overlooked.js'
import type { Request } from './steps.js'

/** On the other cluster that id may be another producer's, whose records this one's would displace. */
export class UnknownProducer extends Error {}

const BROKER_RESOURCES: readonly unknown[] = [CONFIG_RESOURCE_TYPES.broker, CONFIG_RESOURCE_TYPES.broker_logger]
const NO_EPOCH = -1

/** An epoch counts for one producer or member. A member's epochs below 1 say that it joins or leaves. */
function epochKeyOf(field: string, holder: Struct): string | undefined {
  const epoch = holder[field] as number
  if (/producerEpoch$/i.test(field)) return `${epoch} of producer ${holder[field.replace(/Epoch$/, 'Id')]}`
  return /^(generationId|memberEpoch)/.test(field) && epoch > 0 ? `${epoch} of member ${holder.memberId}` : undefined
}

export class Translator {
  readonly ids = new IdPairs()
  readonly #epochs = new Map<string | undefined, unknown>()
  readonly #nodeIds: Map<unknown, number>

  /** A broker keeps its id if the other cluster has it, and otherwise gets one of those that are left. */
  constructor(recordedNodeIds: readonly number[], replayedNodeIds: readonly number[]) {
    const spare = replayedNodeIds.filter((id) => !recordedNodeIds.includes(id))
    this.#nodeIds = new Map(
      recordedNodeIds.map((id) => [id, replayedNodeIds.includes(id) ? id : (spare.shift() ?? id)]),
    )
  }

  /** Undefined for any other field than an epoch or a broker's name. */
  readonly counterpartOf = (field: string, holder: Struct): unknown => {
    if (field !== 'resourceName') return this.#epochs.get(epochKeyOf(field, holder))
    const isBroker = holder.resourceName && BROKER_RESOURCES.includes(holder.resourceType)
    return isBroker ? this.#nodeIds.get(Number(holder.resourceName))?.toString() : undefined
  }

  learnEpochs(request: Request, recorded: Struct, replayed: Struct): void {
    const holder = { ...recorded, memberId: recorded.memberId || request.body.memberId }
    for (const field of replayed.errorCode ? [] : Object.keys(recorded)) {
      const key = epochKeyOf(field, holder)
      if (key !== undefined) this.#epochs.set(key, replayed[field])
    }
  }

  /** An id that has no partner stays as it is, and `unknownTopicIds` gets those of topics. */
  translate(request: Request, unknownTopicIds?: Set<string>): Request {
    const convert = (name: string, value: unknown, holder: Struct): unknown => {
      if (Array.isArray(value)) return value.map((item) => convert(name, item, holder))
      if (isBytes(value)) return name === 'records' ? this.#records(value) : value
      if (typeof value === 'object' && value !== null) {
        const fields = Object.entries(value).map(([field, inner]) => [field, convert(field, inner, value as Struct)])
        return Object.fromEntries(fields)
      }
      if (name === 'currentLeaderEpoch' || name === 'lastFetchedEpoch') return NO_EPOCH
      if (isNodeId(name)) return this.#nodeIds.get(value) ?? value
      const kind = idKindOf(name, value)
      if (kind === undefined) return this.counterpartOf(name, holder) ?? value
      const partner = this.ids.partnerOf(kind, 'recorded', value)
      if (partner === undefined && kind === 'producer') throw new UnknownProducer()
      if (partner === undefined && kind === 'topic') unknownTopicIds?.add(value as string)
      return partner ?? value
    }
    return { ...request, body: convert('', request.body, {}) as Struct }
  }

  #records(recorded: Uint8Array): Uint8Array {
    const bytes = Uint8Array.from(recorded)
    try {
      for (const batch of scanBatches(bytes).batches) {
        if (batch.producerId < 0n) continue
        const producerId = this.ids.partnerOf('producer', 'recorded', batch.producerId)
        if (producerId === undefined) throw new UnknownProducer()
        const producerEpoch = this.counterpartOf('producerEpoch', { ...batch }) as number | undefined
        stampBatch(batch.bytes, { producerId, producerEpoch })
      }
    } catch (error) {
      // A damaged batch is for the broker to refuse.
      if (!(error instanceof DecodeError)) throw error
    }
    return bytes
  }
}
