// What a test does to transactions, without a client.

import { quote } from '../../codec/describe.js'
import { invalidValue } from '../../codec/errors.js'
import { checkText } from '../../codec/values.js'
import type { MockState } from '../state.js'

export function expireTransaction({ transactions }: MockState, transactionalId: string): void {
  const transaction = transactions.get(checkText('transactionalId', transactionalId))
  if (!transaction?.isOpen) throw invalidValue('transactionalId', `${quote(transactionalId)} has no open transaction`)
  transaction.timeOut()
}
