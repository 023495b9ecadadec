// Steps that checks of several APIs need. If one fails, the check is blocked and has not failed.

import type { RecordInit } from '../../codec/records/types.js'
import { lenientUtf8At } from '../../codec/utf8.js'
import type { Address } from '../../node/address.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import type { Lab } from './lab.js'
import type { OwnPartition } from './site.js'

export const textOf = (bytes: Uint8Array | null): string | null => bytes && lenientUtf8At(bytes, 0, bytes.length)

export async function write(
  lab: Lab,
  { topic, partition, leader }: OwnPartition,
  records: readonly RecordInit[],
  options?: req.ProduceOptions,
): Promise<bigint> {
  const [{ baseOffset }] = await lab.setUp('Produce', () =>
    lab.read(rsp.produced, req.produce(lab.versions, topic, partition, records, options), leader),
  )
  return baseOffset
}

export async function read(
  lab: Lab,
  { topic, partition, leader }: OwnPartition,
  options?: req.FetchOptions,
): Promise<rsp.FetchedPartition> {
  return (
    await lab.setUp('Fetch', () => lab.read(rsp.fetched, req.fetch(lab.versions, topic, partition, 0, options), leader))
  )[0]
}

/** Two batches that nothing changes: a and b, then c, a second apart from `time` on. */
export function filled(lab: Lab): Promise<OwnPartition & { time: bigint }> {
  return lab.shared('filled', async () => {
    const [own, time] = [await lab.partition(), BigInt(Date.now() - 60_000)]
    const [a, b, c] = ['a', 'b', 'c'].map((value, index) => ({
      key: index === 1 ? null : 'key',
      value,
      timestamp: time + BigInt(index * 1000),
    }))
    for (const records of [[a, b], [c]]) await write(lab, own, records)
    return { ...own, time }
  })
}

export async function committedOffset(
  lab: Lab,
  { groupId, coordinator }: { groupId: string; coordinator: Address },
  { topic, partition }: OwnPartition,
): Promise<bigint> {
  const [{ offset }] = await lab.setUp('OffsetFetch', () =>
    lab.read(rsp.committed, req.offsetFetch(lab.versions, groupId, [{ topic, partition }]), coordinator),
  )
  return offset
}

export function producer(
  lab: Lab,
  transactionalId: string | null,
  to?: Address,
  flow: 1 | 2 = 1,
): Promise<rsp.TxnIdentity> {
  const request = req.initProducerId(lab.versions, transactionalId)
  return lab.setUp('InitProducerId', async () => rsp.txn(request, await lab.ok(request, to), { flow }))
}
