// A cluster as a producer sees it, written from Kafka's rules and sharing no code with the session or the mock.

import { ErrorCode, decodeBatches } from 'kafka-wire'

const REMEMBERED_BATCHES = 5
const SEQUENCES = 2 ** 31
const text = new TextDecoder()

export class Refusal extends Error {}

function refuseIf(condition, name) {
  if (condition) throw new Refusal(name)
}

export class ModelPartition {
  /** Each has `value`, `producerId`, `offset`, and in a transaction `outcome`, which its marker sets. */
  log = []
  logStartOffset = 0n
  producers = new Map()

  append(batch, { isOld, mustStartAtZero, verify }) {
    const { producerId, producerEpoch, firstSequence, records, transactional } = batch
    const known = this.producers.get(producerId)
    const lastSequence = (firstSequence + records.length - 1) % SEQUENCES
    refuseIf(known && producerEpoch < known.epoch, 'INVALID_PRODUCER_EPOCH')
    const recent = known?.epoch === producerEpoch ? known.recent : []
    const twin = recent.find((one) => one.firstSequence === firstSequence && one.lastSequence === lastSequence)
    if (twin) return twin.baseOffset
    if (transactional) verify()
    const expected = recent.length > 0 ? (recent.at(-1).lastSequence + 1) % SEQUENCES : 0
    refuseIf(!known && isOld && firstSequence !== 0, 'UNKNOWN_PRODUCER_ID')
    refuseIf((known || mustStartAtZero) && firstSequence !== expected, 'OUT_OF_ORDER_SEQUENCE_NUMBER')
    const baseOffset = BigInt(this.log.length)
    for (const { value } of records) {
      const outcome = transactional ? 'open' : 'commit'
      this.log.push({ value: text.decode(value), producerId, offset: BigInt(this.log.length), outcome })
    }
    const newest = { firstSequence, lastSequence, baseOffset }
    this.producers.set(producerId, { epoch: producerEpoch, recent: [...recent, newest].slice(-REMEMBERED_BATCHES) })
    return baseOffset
  }

  mark(producerId, epoch, outcome) {
    for (const entry of this.log)
      if (entry.outcome === 'open' && entry.producerId === producerId) entry.outcome = outcome
    if (this.producers.get(producerId)?.epoch !== epoch) this.producers.set(producerId, { epoch, recent: [] })
  }

  /** As when retention or expiry takes the producers' state. The test still sees the whole log. */
  forget() {
    this.producers.clear()
    this.logStartOffset = BigInt(this.log.length)
  }
}

export class ModelCluster {
  nextProducerId = 1n
  /** The group's offset, and the one that the open transaction has staged. */
  committedOffset = -1n
  stagedOffset = undefined
  txn = undefined

  /** With `isOld`, a leader that does not know a producer refuses it, as before Kafka 2.5. */
  constructor({ partitions, firstEpoch, isOld, maxRecords }) {
    Object.assign(this, { firstEpoch, isOld, maxRecords })
    this.partitions = Array.from({ length: partitions }, () => new ModelPartition())
  }

  /** Gives the fields of one partition's answer. */
  produce({ version }, { index, records }) {
    const [batch] = decodeBatches(records).batches
    const partition = this.partitions[index]
    const { logStartOffset } = partition
    const isFlow2 = batch.transactional && version >= 12
    try {
      refuseIf(batch.records.length > this.maxRecords, 'MESSAGE_TOO_LARGE')
      refuseIf(
        batch.records.some(({ key }) => key !== null),
        'INVALID_RECORD',
      )
      const verify = () => this.#join(batch, partition, isFlow2)
      const baseOffset = partition.append(batch, { isOld: this.isOld, mustStartAtZero: isFlow2, verify })
      return { baseOffset, logStartOffset }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      return { errorCode: ErrorCode[error.message], baseOffset: -1n, logStartOffset }
    }
  }

  InitProducerId({ body }) {
    if (body.transactionalId === null) return { producerId: this.nextProducerId++, producerEpoch: this.firstEpoch }
    const txn = (this.txn ??= {
      producerId: this.nextProducerId++,
      producerEpoch: this.firstEpoch - 1,
      members: new Set(),
    })
    if (txn.state === 'open') {
      this.timeOut()
      throw new Refusal('CONCURRENT_TRANSACTIONS')
    }
    const isNew = body.producerId === -1n
    if (isNew || !this.#isPrevious(body)) {
      if (!isNew) this.#check(body, 'PRODUCER_FENCED')
      this.#bump()
      if (isNew) txn.previous = undefined
      txn.state = 'empty'
    }
    return this.#identity
  }

  AddPartitionsToTxn({ body }) {
    this.#check(
      { producerId: body.v3AndBelowProducerId, producerEpoch: body.v3AndBelowProducerEpoch },
      'PRODUCER_FENCED',
    )
    for (const index of body.v3AndBelowTopics[0].partitions) this.#add(this.partitions[index])
  }

  AddOffsetsToTxn({ body }) {
    this.#check(body, 'PRODUCER_FENCED')
    this.#add('group')
  }

  TxnOffsetCommit({ body, version }) {
    this.#join(body, 'group', version >= 5)
    this.stagedOffset = body.topics[0].partitions[0].committedOffset
  }

  EndTxn({ body, version }) {
    const outcome = body.committed ? 'commit' : 'abort'
    const isFlow2 = version >= 5
    const isRepeat = isFlow2 && this.#isPrevious(body) && ['commit', 'abort'].includes(this.txn.state)
    if (!isRepeat) this.#check(body, 'PRODUCER_FENCED')
    if (!isRepeat && (this.txn.state === 'open' || (isFlow2 && outcome === 'abort'))) this.#complete(outcome, isFlow2)
    else refuseIf(this.txn.state !== outcome || (isFlow2 && !isRepeat), 'INVALID_TXN_STATE')
    return isFlow2 ? this.#identity : {}
  }

  timeOut() {
    if (this.txn?.state === 'open') this.#complete('abort', true)
  }

  get #identity() {
    return { producerId: this.txn.producerId, producerEpoch: this.txn.producerEpoch }
  }

  #isPrevious({ producerId, producerEpoch }) {
    return this.txn.previous?.producerId === producerId && this.txn.previous.producerEpoch === producerEpoch
  }

  #check({ producerId, producerEpoch }, fenced) {
    refuseIf(producerId !== this.txn.producerId, 'INVALID_PRODUCER_ID_MAPPING')
    refuseIf(producerEpoch !== this.txn.producerEpoch, fenced)
  }

  #add(member) {
    this.txn.state = 'open'
    this.txn.members.add(member)
  }

  #join(identity, member, isFlow2) {
    this.#check(identity, 'INVALID_PRODUCER_EPOCH')
    if (isFlow2) this.#add(member)
    refuseIf(!this.txn.members.has(member), 'TRANSACTION_ABORTABLE')
  }

  #complete(outcome, bumps) {
    const { txn } = this
    for (const member of txn.members)
      if (member !== 'group') member.mark(txn.producerId, txn.producerEpoch + Number(bumps), outcome)
    if (outcome === 'commit') this.committedOffset = this.stagedOffset ?? this.committedOffset
    this.stagedOffset = undefined
    txn.members.clear()
    txn.state = outcome
    if (bumps) this.#bump()
  }

  #bump() {
    const { txn } = this
    txn.previous = this.#identity
    if (++txn.producerEpoch >= 0x7fff) Object.assign(txn, { producerId: this.nextProducerId++, producerEpoch: 0 })
  }
}
