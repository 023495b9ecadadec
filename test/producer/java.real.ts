// Java's producer and the example meet the same injected error, and must do the same next. EVERY_ERROR=1 tries each
// code on each request, which takes minutes.

import { ErrorCode, decodeBatches } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import * as schemas from 'kafka-wire/schemas'
import { MockCluster } from 'kafka-wire/testing'
import t from 'tap'
import { startProducer } from '../../examples/producer.js'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { needsKafka, startOracle } from '../support/real.js'

const COMMON = ['PRODUCER_FENCED', 'INVALID_PRODUCER_EPOCH', 'TRANSACTION_ABORTABLE', 'UNKNOWN_SERVER_ERROR', 'lost']
const OF_COORDINATOR = [...COMMON, 'NOT_COORDINATOR', 'INVALID_TXN_STATE', 'UNKNOWN_PRODUCER_ID']
const ERRORS = {
  Produce: [
    ...COMMON,
    'NOT_LEADER_OR_FOLLOWER',
    'DUPLICATE_SEQUENCE_NUMBER',
    'OUT_OF_ORDER_SEQUENCE_NUMBER',
    'UNKNOWN_PRODUCER_ID',
    'INVALID_PRODUCER_ID_MAPPING',
    'INVALID_TXN_STATE',
    'MESSAGE_TOO_LARGE',
    'CLUSTER_AUTHORIZATION_FAILED',
  ],
  InitProducerId: ['COORDINATOR_LOAD_IN_PROGRESS', 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED', 'lost'],
  AddPartitionsToTxn: [...OF_COORDINATOR, 'TOPIC_AUTHORIZATION_FAILED', 'CONCURRENT_TRANSACTIONS'],
  AddOffsetsToTxn: [...OF_COORDINATOR, 'GROUP_AUTHORIZATION_FAILED'],
  TxnOffsetCommit: [...OF_COORDINATOR, 'ILLEGAL_GENERATION', 'OFFSET_METADATA_TOO_LARGE'],
  EndTxn: OF_COORDINATOR,
}
/** By flow, where 0 is idempotence alone. */
const APIS = [['Produce'], Object.keys(ERRORS), ['Produce', 'TxnOffsetCommit', 'EndTxn']]
const EVERY_ERROR = ['lost', ...Object.keys(ErrorCode).filter((name) => name !== 'NONE')]

async function ours(bootstrapServers, transactionalId) {
  const cluster = await connectCluster({ bootstrapServers })
  const outcomes = []
  try {
    const producer = await startProducer(cluster, 'topic', { transactionalId, lingerMs: 0, retryBackoffMs: 1 })
    const write = () =>
      new Promise((resolve, reject) =>
        producer.send({ value: 'value' }, (failure) => (failure ? reject(failure.error) : resolve('written'))),
      ).catch(() => 'failed')
    const offsets = { groupId: 'group', offsets: [{ topic: 'topic', partition: 0, offset: 1 }] }
    for (let round = 0; round < 2; round++) {
      const outcome = await write()
      if (transactionalId === undefined) outcomes.push(outcome)
      else {
        // A second abort does nothing, unless the session has stopped.
        const afterFailure = () => producer.abort().then(() => 'aborted')
        outcomes.push(await producer.commit(offsets).then(() => 'committed', afterFailure))
      }
    }
  } catch {
    outcomes.push('stopped')
  }
  await cluster.close()
  return outcomes
}

/** Gives the outcomes, and the stamps of the batches that came. */
async function observe(flow, apiName, errorName, produce) {
  // Without EndTxn v5 the mock does not offer flow 2.
  const versions = flow === 1 ? { EndTxn: 4 } : {}
  const mock = await MockCluster.start({ topics: { topic: 1 }, versions })
  const stamps = []
  mock.intercept(schemas.Produce, async (request, next) => {
    const [batch] = decodeBatches(request.body.topicData[0].partitionData[0].records).batches
    stamps.push(`epoch ${batch.producerEpoch} sequence ${batch.firstSequence}`)
    if (stamps.length > 1 || errorName !== 'DUPLICATE_SEQUENCE_NUMBER' || apiName !== 'Produce') return
    // A broker gives this code only for a batch that it has.
    const body = await next()
    Object.assign(body.responses[0].partitionResponses[0], { errorCode: ErrorCode[errorName], baseOffset: -1n })
    return body
  })
  if (errorName !== 'DUPLICATE_SEQUENCE_NUMBER' || apiName !== 'Produce')
    mock.inject({
      api: schemas[apiName],
      ...(errorName === 'lost' ? { drop: 'after' } : { error: ErrorCode[errorName] }),
    })
  const outcomes = await produce(mock.bootstrapServers, flow === 0 ? undefined : 'id')
  await mock.close()
  return { outcomes: outcomes.join(), stamps: stamps.join() }
}

t.test("the session recovers as Java's producer does", needsKafka, async (t) => {
  const oracle = startOracle(t, NEWEST)
  const java = (servers, id) => {
    const backoffs = { 'retry.backoff.ms': 1, 'retry.backoff.max.ms': 1, 'reconnect.backoff.ms': 1 }
    const settings = {
      'bootstrap.servers': servers,
      'linger.ms': 0,
      'max.block.ms': 10_000,
      'enable.metrics.push': false,
      ...backoffs,
    }
    return oracle.ask('recover', { settings: { ...settings, ...(id && { 'transactional.id': id }) } })
  }
  for (const [flow, apiNames] of APIS.entries()) {
    for (const apiName of apiNames) {
      for (const errorName of process.env.EVERY_ERROR ? EVERY_ERROR : ERRORS[apiName]) {
        const [found, wanted] = await Promise.all([ours, java].map((one) => observe(flow, apiName, errorName, one)))
        // Java keeps its epoch after a lost request, which may then arrive in the next transaction.
        if (flow === 1 && errorName === 'lost' && !['Produce', 'InitProducerId'].includes(apiName))
          wanted.stamps = wanted.stamps.replace('epoch 0 sequence 1', 'epoch 1 sequence 0')
        t.strictSame(found, wanted, `flow ${flow}, ${apiName}, ${errorName}: ${wanted.outcomes}`)
      }
    }
  }
})
