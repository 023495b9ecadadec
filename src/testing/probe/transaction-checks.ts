import type { TxnOutcome } from '../../codec/records/control.js'
import type { Address } from '../../node/address.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { AddOffsetsToTxn } from '../../schemas/codecs/AddOffsetsToTxn.js'
import { AddPartitionsToTxn } from '../../schemas/codecs/AddPartitionsToTxn.js'
import { EndTxn } from '../../schemas/codecs/EndTxn.js'
import { Fetch } from '../../schemas/codecs/Fetch.js'
import { InitProducerId } from '../../schemas/codecs/InitProducerId.js'
import { TxnOffsetCommit } from '../../schemas/codecs/TxnOffsetCommit.js'
import { Skip, expectSame, type Check } from './check.js'
import { committedOffset, filled, producer, read, textOf, write } from './fixtures.js'
import type { Lab } from './lab.js'
import type { OwnPartition } from './site.js'

interface Open {
  txn: rsp.TxnIdentity
  coordinator: Address
}

const FIRST_OF_FLOW_2 = 5

async function begin(lab: Lab, isFlow2 = false): Promise<Open> {
  if (isFlow2 && lab.versions.feature('transaction.version') < 2)
    throw new Skip('it needs the feature transaction.version at 2')
  const transactionalId = lab.site.newName()
  const coordinator = await lab.coordinator('transaction', transactionalId)
  return { txn: await producer(lab, transactionalId, coordinator, isFlow2 ? 2 : 1), coordinator }
}

async function writeIn(lab: Lab, { txn, coordinator }: Open, own: OwnPartition, value: string): Promise<void> {
  const place = { topic: own.topic, partition: own.partition }
  if (txn.flow === 1)
    await lab.setUp('AddPartitionsToTxn', () => lab.ok(req.addPartitionsToTxn(lab.versions, txn, [place]), coordinator))
  await write(lab, own, [{ value }], { txn, firstSequence: 0 })
}

function end(lab: Lab, { txn, coordinator }: Open, outcome: TxnOutcome): Promise<unknown> {
  return lab.setUp('EndTxn', () => lab.ok(req.endTxn(lab.versions, txn, outcome), coordinator))
}

export const TRANSACTION_CHECKS: Check[] = [
  {
    api: InitProducerId,
    async run(lab, version) {
      const transactionalId = lab.site.newName()
      const [request, coordinator] = [
        req.initProducerId(version, transactionalId),
        await lab.coordinator('transaction', transactionalId),
      ]
      const [first, second] = [await lab.ok(request, coordinator), await lab.ok(request, coordinator)]
      expectSame(
        'the second id, and the epochs',
        [second.producerId, first.producerEpoch, second.producerEpoch],
        [first.producerId, 0, 1],
      )
    },
  },
  {
    api: AddPartitionsToTxn,
    // The later versions are for brokers.
    max: 3,
    async run(lab, version) {
      const [open, own] = [await begin(lab), await lab.partition()]
      await lab.ok(
        req.addPartitionsToTxn(version, open.txn, [{ topic: own.topic, partition: own.partition }]),
        open.coordinator,
      )
      await lab.ok(
        req.produce(lab.versions, own.topic, own.partition, [{}], { txn: open.txn, firstSequence: 0 }),
        own.leader,
      )
      await end(lab, open, 'abort')
    },
  },
  {
    api: AddOffsetsToTxn,
    async run(lab, version) {
      const open = await begin(lab)
      await lab.ok(req.addOffsetsToTxn(version, open.txn, (await lab.group()).groupId), open.coordinator)
      // With nothing added, there would be no transaction to commit.
      await lab.ok(req.endTxn(lab.versions, open.txn, 'commit'), open.coordinator)
    },
  },
  {
    api: TxnOffsetCommit,
    async run(lab, version) {
      const [open, group, own] = [await begin(lab, version >= FIRST_OF_FLOW_2), await lab.group(), await filled(lab)]
      if (open.txn.flow === 1)
        await lab.setUp('AddOffsetsToTxn', () =>
          lab.ok(req.addOffsetsToTxn(lab.versions, open.txn, group.groupId), open.coordinator),
        )
      await lab.ok(
        req.txnOffsetCommit(version, open.txn, group.groupId, [
          { topic: own.topic, partition: own.partition, offset: 2 },
        ]),
        group.coordinator,
      )
      const before = await committedOffset(lab, group, own)
      await end(lab, open, 'commit')
      expectSame('the offset before the commit', before, -1n)
      await lab.eventually(async () =>
        expectSame('the offset after the commit', await committedOffset(lab, group, own), 2n),
      )
    },
  },
  {
    api: EndTxn,
    async run(lab, version) {
      const own = await lab.partition()
      for (const [outcome, expected] of [
        ['abort', 0],
        ['commit', 1],
      ] as const) {
        const open = await begin(lab, version >= FIRST_OF_FLOW_2)
        await writeIn(lab, open, own, outcome)
        await lab.ok(req.endTxn(version, open.txn, outcome), open.coordinator)
        // The key of a marker ends in its type.
        await lab.eventually(async () => {
          const last = (await read(lab, own, { isolationLevel: 'read_uncommitted' })).batches.at(-1)
          expectSame(`the marker of the ${outcome}`, last?.control && last.records[0]?.key?.at(-1), expected)
        })
      }
    },
  },
  {
    api: EndTxn,
    name: 'a producer that was replaced is fenced',
    min: 2,
    max: FIRST_OF_FLOW_2 - 1,
    async run(lab, version) {
      const open = await begin(lab)
      await writeIn(lab, open, await lab.partition(), 'lost')
      await producer(lab, open.txn.transactionalId, open.coordinator)
      await lab.refused(req.endTxn(version, open.txn, 'commit'), open.coordinator, 'PRODUCER_FENCED')
    },
  },
  {
    api: Fetch,
    name: 'read_committed hides what is open or aborted',
    min: 4,
    async run(lab, version) {
      const [open, own] = [await begin(lab), await lab.partition()]
      const visible = async (): Promise<unknown> => {
        const [{ records }] = await lab.read(rsp.fetched, req.fetch(version, own.topic, own.partition, 0), own.leader)
        return records.map(({ value }) => textOf(value))
      }
      await writeIn(lab, open, own, 'aborted')
      await write(lab, own, [{ value: 'plain' }])
      const whileOpen = await visible()
      await end(lab, open, 'abort')
      expectSame('while it is open', whileOpen, [])
      await lab.eventually(async () => expectSame('after the abort', await visible(), ['plain']))
    },
  },
]
