import { BoundedMap } from '../bounded-map.js'
import type { OffsetWriter, Transaction } from './transaction.js'

/** The state of each transactional id. */
export class TransactionRegistry extends BoundedMap<string, Transaction> {
  readonly offsetWriters = new BoundedMap<string, OffsetWriter>()

  constructor() {
    super((transaction) => transaction.dispose())
  }
}
