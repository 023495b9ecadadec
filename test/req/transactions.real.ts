import { ErrorCode, encodeBatch, nextSequence, req, rsp } from 'kafka-wire'
import { decodeTransactionStateRecord } from 'kafka-wire/payloads'
import * as schemas from 'kafka-wire/schemas'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { onEachRelease } from '../support/live-kafka.js'

const { AddOffsetsToTxn, AddPartitionsToTxn, EndTxn, FindCoordinator, InitProducerId, Produce, TxnOffsetCommit } =
  schemas

onEachRelease('transactions', async (t, kafka) => {
  const { versions } = kafka
  const add = (txn, topic, version = versions) =>
    kafka.ok(req.addPartitionsToTxn(version, txn, [{ topic, partition: 0 }]))
  const end = (txn, outcome, version = versions) => kafka.read(rsp.txn, req.endTxn(version, txn, outcome))

  async function committed(groupId, topic) {
    const request = req.offsetFetch(versions, groupId, [{ topic, partition: 0 }])
    const [{ offset, metadata, leaderEpoch }] = await kafka.read(rsp.committed, request)
    return [offset, metadata, leaderEpoch]
  }

  await t.test('findCoordinator', async (t) => {
    const [{ nodeId, host, port }] = kafka.cluster.nodes
    const topic = await kafka.topic()
    for (const version of kafka.versionsOf(FindCoordinator)) {
      const keys = [['group', 'g'], ...(version >= 1 ? [['transaction', 't']] : [])]
      if (version >= 6 && kafka.release === NEWEST) keys.push(['share', `g:${topic.id}:0`])
      for (const [type, key] of keys) {
        t.strictSame(
          await kafka.read(rsp.coordinator, req.findCoordinator(version, type, key)),
          { error: null, nodeId, host, port },
          `v${version}, ${type}`,
        )
      }
    }
  })

  await t.test('initProducerId fences the producer before', async (t) => {
    const topic = await kafka.topic()
    for (const version of kafka.versionsOf(InitProducerId)) {
      const first = await kafka.read(rsp.txn, req.initProducerId(version, kafka.name()))
      const own = version >= 3 ? { producerId: first.producerId, producerEpoch: first.producerEpoch } : {}
      t.strictSame(
        await kafka.read(rsp.txn, req.initProducerId(version, first.transactionalId, own)),
        { ...first, producerEpoch: 1 },
        `v${version}`,
      )
      t.strictSame(await kafka.errorCodes(req.addPartitionsToTxn(3, first, [{ topic, partition: 0 }])), [
        ErrorCode.PRODUCER_FENCED,
      ])
      t.hasStrict(await kafka.read(rsp.txn, req.initProducerId(version, null)), {
        transactionalId: null,
        producerEpoch: 0,
      })
    }
  })

  await t.test('an idempotent produce is written once', async (t) => {
    for (const version of kafka.versionsOf(Produce, { min: 3 })) {
      const [topic, txn] = [await kafka.topic(), await kafka.txn(1, null)]
      const send = (value, firstSequence) =>
        req.produce(version, topic, 0, [{ value }, { value }], { txn, firstSequence })
      for (const request of [send('a', 0), send('a', 0), send('b', nextSequence(0, 2))]) await kafka.ok(request)
      t.strictSame(await kafka.errorCodes(send('gap', 9)), [ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER])
      t.strictSame(await kafka.values(topic), ['a', 'a', 'b', 'b'], `v${version}`)
    }
  })

  /** Aborts one transaction and commits the next, at the versions given. */
  async function abortThenCommit(t, flow, at) {
    const topic = await kafka.topic()
    let txn = await kafka.txn(flow)
    let firstSequence = 0
    for (const outcome of ['abort', 'commit']) {
      if (flow === 1) await add(txn, topic, at.add)
      await kafka.ok(req.produce(at.produce ?? versions, topic, 0, [{ value: outcome }], { txn, firstSequence }))
      const { producerId, producerEpoch } = txn
      const encoded = encodeBatch([{ value: outcome }], {
        producerId,
        producerEpoch,
        firstSequence: firstSequence + 1,
        transactional: true,
      })
      await kafka.ok(req.produce(at.produce ?? versions, topic, 0, encoded, { txn }))
      txn = await end(txn, outcome, at.end)
      t.equal(txn.producerEpoch, producerEpoch + flow - 1)
      firstSequence = flow === 1 ? firstSequence + 2 : 0
    }
    t.strictSame(await kafka.values(topic), ['commit', 'commit'], `flow ${flow}, ${JSON.stringify(at)}`)
    t.strictSame(await kafka.values(topic, { isolationLevel: 'read_uncommitted' }), [
      'abort',
      'abort',
      'commit',
      'commit',
    ])
  }

  async function commitOffsets(t, flow, at) {
    const [topic, groupId] = [await kafka.topic(), await kafka.group()]
    const leaderEpoch = at.commit < 2 ? -1 : 0
    let txn = await kafka.txn(flow)
    for (const [outcome, offset] of [
      ['commit', 5n],
      ['abort', 9n],
    ]) {
      if (flow === 1) await kafka.ok(req.addOffsetsToTxn(at.add ?? versions, txn, groupId))
      await kafka.ok(
        req.txnOffsetCommit(at.commit ?? versions, txn, groupId, [
          { topic, partition: 0, offset, metadata: outcome, leaderEpoch },
        ]),
      )
      txn = await end(txn, outcome)
      t.strictSame(
        await committed(groupId, topic),
        [5n, 'commit', leaderEpoch],
        `flow ${flow}, ${JSON.stringify(at)}, ${outcome}`,
      )
    }
  }

  await t.test('an open transaction hides neither its offsets nor the end of the log', async (t) => {
    const [topic, groupId, txn] = [await kafka.topic(), await kafka.group(), await kafka.txn()]
    const place = { topic, partition: 0 }
    await kafka.ok(req.offsetCommit(versions, groupId, [{ ...place, offset: 1 }]))
    await kafka.ok(req.addOffsetsToTxn(versions, txn, groupId))
    await kafka.ok(req.txnOffsetCommit(versions, txn, groupId, [{ ...place, offset: 2 }]))
    t.strictSame(await kafka.errorCodes(req.offsetFetch(versions, groupId, [place])), [
      ErrorCode.UNSTABLE_OFFSET_COMMIT,
    ])
    const unstable = req.offsetFetch(versions, groupId, [place], { requireStable: false })
    for (const request of [unstable, req.offsetFetch(6, groupId, [place])])
      t.equal((await kafka.read(rsp.committed, request))[0].offset, 1n)

    await add(txn, topic)
    await kafka.write(topic, ['open'], { txn, firstSequence: 0 })
    const offsetAt = async (time, isolationLevel) =>
      (await kafka.read(rsp.offsets, req.listOffsets(versions, topic, 0, time, { isolationLevel })))[0].offset
    t.strictSame([await offsetAt(0), await offsetAt('latest')], [-1n, 0n])
    t.strictSame([await offsetAt(0, 'read_uncommitted'), await offsetAt('latest', 'read_uncommitted')], [0n, 1n])
    await end(txn, 'abort')
  })

  await t.test('flow 1', async (t) => {
    for (const add of kafka.versionsOf(AddPartitionsToTxn)) await abortThenCommit(t, 1, { add })
    for (const produce of kafka.versionsOf(Produce, { min: 3, max: 11 })) await abortThenCommit(t, 1, { produce })
    for (const end of kafka.versionsOf(EndTxn, { max: 4 })) await abortThenCommit(t, 1, { end })
    for (const add of kafka.versionsOf(AddOffsetsToTxn)) await commitOffsets(t, 1, { add })
    for (const commit of kafka.versionsOf(TxnOffsetCommit, { max: 4 })) await commitOffsets(t, 1, { commit })
  })

  await t.test('flow 2', async (t) => {
    if (kafka.release !== NEWEST) {
      const txn = await kafka.txn(2)
      return t.throws(() => req.endTxn(versions, txn, 'commit'), /transaction.version/)
    }
    for (const produce of kafka.versionsOf(Produce, { min: 12 })) await abortThenCommit(t, 2, { produce })
    for (const end of kafka.versionsOf(EndTxn, { min: 5 })) await abortThenCommit(t, 2, { end })
    for (const commit of kafka.versionsOf(TxnOffsetCommit, { min: 5 })) await commitOffsets(t, 2, { commit })
  })

  await t.test('an open transaction holds back read_committed', async (t) => {
    const [topic, txn] = [await kafka.topic(), await kafka.txn()]
    await add(txn, topic)
    await kafka.write(topic, ['open'], { txn, firstSequence: 0 })
    for (const [options, count] of [
      [{}, 0],
      [{ isolationLevel: 'read_uncommitted' }, 1],
    ]) {
      t.equal(
        (await kafka.read(rsp.offsets, req.listOffsets(versions, topic, 0, 'latest', options)))[0].offset,
        BigInt(count),
      )
      t.equal((await kafka.read(rsp.fetched, req.fetch(versions, topic, 0, 0, options)))[0].records.length, count)
    }
  })

  await t.test('an admin sees an open transaction', async (t) => {
    const [topic, txn] = [await kafka.topic(), await kafka.txn()]
    const { transactionalId, producerId } = txn
    for (const version of kafka.versionsOf(AddPartitionsToTxn)) {
      const added = await kafka.read(rsp.partitions, req.addPartitionsToTxn(version, txn, [{ topic, partition: 0 }]))
      t.strictSame(added, [{ topic: topic.name, partition: 0, error: null }])
    }
    await kafka.write(topic, ['a', 'b'], { txn, firstSequence: 0 })

    for (const version of kafka.versionsOf(schemas.DescribeProducers)) {
      const { topics } = await kafka.ok(req.describeProducers(version, [{ topic, partition: 0 }]))
      t.hasStrict(topics[0].partitions[0].activeProducers, [{ producerId, lastSequence: 1, currentTxnStartOffset: 0n }])
    }
    for (const version of kafka.versionsOf(schemas.DescribeTransactions)) {
      const { transactionStates } = await kafka.ok(req.describeTransactions(version, [transactionalId]))
      t.hasStrict(transactionStates, [
        { transactionState: 'Ongoing', producerId, topics: [{ topic: topic.name, partitions: [0] }] },
      ])
    }
    for (const version of kafka.versionsOf(schemas.ListTransactions)) {
      const listed = async (options) =>
        (await kafka.ok(req.listTransactions(version, options))).transactionStates.map((state) => state.transactionalId)
      t.ok((await listed()).length > 1)
      t.strictSame(await listed({ states: ['Ongoing'], producerIds: [producerId] }), [transactionalId], `v${version}`)
      t.strictSame(await listed({ states: ['Empty'], producerIds: [producerId] }), [])
      if (version >= 1) t.strictSame(await listed({ states: ['Ongoing'], minDurationMs: 600_000 }), [])
      if (version >= 2)
        t.strictSame(await listed({ transactionalIdRegex: `t.n-${transactionalId.slice(4)}` }), [transactionalId])
    }

    const log = (await kafka.records('__transaction_state')).map(decodeTransactionStateRecord)
    t.strictSame(new Set(log.map(({ type }) => type)), new Set(['TransactionLog']))
    t.hasStrict(log.findLast(({ key }) => key.transactionalId === transactionalId).value, {
      producerId,
      transactionPartitions: [{ topic: topic.name, partitionIds: [0] }],
    })
  })

  // Last, since the coordinator still takes these transactions for open.
  await t.test('writeTxnMarkers ends a transaction in single partitions', async (t) => {
    for (const version of kafka.versionsOf(schemas.WriteTxnMarkers)) {
      for (const flow of kafka.release === NEWEST ? [1, 2] : [1]) {
        const topic = await kafka.topic(2)
        const partitions = [0, 1].map((partition) => ({ topic, partition }))
        const [aborted, kept] = [await kafka.txn(flow), await kafka.txn(flow)]
        for (const [value, txn] of Object.entries({ aborted, kept })) {
          if (flow === 1) await kafka.ok(req.addPartitionsToTxn(versions, txn, partitions))
          for (const { partition } of partitions)
            await kafka.write(topic, [value], { txn, firstSequence: 0 }, partition)
        }
        const markers = (txn, outcome, more) =>
          req.writeTxnMarkers(
            version,
            partitions.map((place) => ({ ...place, ...txn, coordinatorEpoch: -1, ...more })),
            outcome,
          )
        await kafka.ok(markers(aborted, 'abort'))
        await kafka.ok(markers(kept, 'commit', { coordinatorEpoch: 1 }))
        for (const { partition } of partitions)
          t.strictSame(await kafka.values(topic, {}, partition), ['kept'], `v${version}, flow ${flow}`)
        t.strictSame(
          await kafka.errorCodes(markers(kept, 'abort')),
          Array(2).fill(ErrorCode.TRANSACTION_COORDINATOR_FENCED),
        )
      }
    }
  })
})
