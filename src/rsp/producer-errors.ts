// How bad each error is for a producer. The tests compare this with Java's producer.

import { EncodeError, KafkaWireError, type KafkaWireErrorCode } from '../codec/errors.js'
import { retryActionOf } from '../facts/retries.js'
import { BrokerError } from '../frame/broker-error.js'
import type { ErrorName } from '../schemas/errors.js'
import { errors } from './errors.js'
import type { ProducerRequest } from './producer-types.js'

/** `fail` is the end of a batch or of a transaction, and `stop` is the end of the producer. */
export type Severity = 'retry' | 'fail' | 'stop'

type Names = readonly (ErrorName | null)[]

const FATAL: Names = ['PRODUCER_FENCED', 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED', 'INVALID_PRODUCER_ID_MAPPING']
const FATAL_FROM_LEADER: Names = ['CLUSTER_AUTHORIZATION_FAILED', 'UNSUPPORTED_VERSION']
const FATAL_FROM_COORDINATOR: Names = ['INVALID_PRODUCER_EPOCH', 'INVALID_TXN_STATE']
const FATAL_WITHOUT_ANSWER: readonly KafkaWireErrorCode[] = ['AUTHENTICATION_FAILED', 'CLIENT_CLOSED']

/** These requests stop the producer at any other error that is not retriable. */
const ABORTABLE: Record<string, Names> = {
  InitProducerId: [],
  AddOffsetsToTxn: ['TRANSACTION_ABORTABLE', 'UNKNOWN_PRODUCER_ID', 'GROUP_AUTHORIZATION_FAILED'],
  TxnOffsetCommit: [
    'TRANSACTION_ABORTABLE',
    'GROUP_AUTHORIZATION_FAILED',
    'FENCED_INSTANCE_ID',
    'UNKNOWN_MEMBER_ID',
    'ILLEGAL_GENERATION',
    'GROUP_ID_NOT_FOUND',
    'STALE_MEMBER_EPOCH',
  ],
  EndTxn: ['TRANSACTION_ABORTABLE', 'UNKNOWN_PRODUCER_ID'],
}

export function errorNameOf(error: Error | null | undefined): ErrorName | null {
  return error instanceof BrokerError ? error.errorName : null
}

/** `error` is a broker's code, or the reason that no answer came. */
export function severityOf({ apiName }: ProducerRequest, error: Error): Severity {
  if (!(error instanceof BrokerError)) {
    const isFatal = error instanceof KafkaWireError && FATAL_WITHOUT_ANSWER.includes(error.code)
    return isFatal || error instanceof EncodeError ? 'stop' : 'retry'
  }
  const name = error.errorName
  if (error.retriable) return 'retry'
  if (FATAL.includes(name) || (apiName === 'Produce' ? FATAL_FROM_LEADER : FATAL_FROM_COORDINATOR).includes(name))
    return 'stop'
  return ABORTABLE[apiName]?.includes(name) === false ? 'stop' : 'fail'
}

/** Of a coordinator's answer, which may have a code for each partition. */
export function worstErrorOf(request: ProducerRequest, body: object): BrokerError | undefined {
  const all = errors(request, body as never).map(({ error }) => error)
  // AddPartitionsToTxn gives this code to the partitions that were not at fault.
  const causes = all.filter(({ errorName }) => errorName !== 'OPERATION_NOT_ATTEMPTED')
  const firstThat = (severity: Severity): BrokerError | undefined =>
    causes.find((error) => severityOf(request, error) === severity)
  return firstThat('stop') ?? firstThat('fail') ?? causes[0] ?? all[0]
}

/** A broker that gave no answer may be gone. */
export function needsLookUp({ apiName }: ProducerRequest, error: Error): boolean {
  return !(error instanceof BrokerError) || retryActionOf(error.errorCode, apiName === 'Produce') === 'lookUp'
}
