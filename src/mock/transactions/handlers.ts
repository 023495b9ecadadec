import type { Handler } from '../handler.js'
import { writeTxnMarkers } from './markers.js'
import { describeTransactions, listTransactions } from './transaction-admin.js'
import { addOffsetsToTxn, addPartitionsToTxn, endTxn, initProducerId, txnOffsetCommit } from './transactions.js'

export const TRANSACTION_HANDLERS: readonly Handler[] = [
  initProducerId,
  addPartitionsToTxn,
  addOffsetsToTxn,
  txnOffsetCommit,
  endTxn,
  writeTxnMarkers,
  describeTransactions,
  listTransactions,
]
