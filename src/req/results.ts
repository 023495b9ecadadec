// A reader's results go straight into builders, where a field of the same name may mean something else.

import { invalidValue } from '../codec/errors.js'
import { NO_ERROR } from '../codec/protocol.js'
import { checkInt64, type Int64 } from '../codec/values.js'
import { required } from './arguments.js'

/** Every entry of a reader that can fail by itself has this key. */
function isResult(entry: object): entry is { error: unknown } {
  return 'error' in entry
}

/** The other fields of such a result only stand in for values. */
export function refuseFailedResult(path: string, entry: object): void {
  if (isResult(entry) && entry.error) throw invalidValue(path, 'comes from a result with an error')
}

/**
 * For a request that changes something at an offset. A reader gives -1 for none, which a broker would take as an order
 * to delete a whole partition, or to forget a group's offset. `remedy` says how to ask for that.
 */
export function offsetToApply(entry: { offset: Int64 }, remedy: string): bigint {
  refuseFailedResult('offset', entry)
  const offset = checkInt64('offset', required('offset', entry.offset))
  if (offset < 0n)
    throw invalidValue('offset', `${offset} means that there is no offset; leave the entry out, or ${remedy}`)
  return offset
}

/**
 * The epoch that a broker compares with its own. The `leaderEpoch` of `rsp.committed` and `rsp.epochEnds` is that of
 * past records, for which the present leader would refuse the request.
 */
export function currentLeaderEpochOf(entry: { leaderEpoch?: number; currentLeaderEpoch?: number }): number | undefined {
  if (entry.currentLeaderEpoch !== undefined) return entry.currentLeaderEpoch
  return isResult(entry) && ('metadata' in entry || 'endOffset' in entry) ? undefined : entry.leaderEpoch
}

/** Whether options are the body of a JoinGroup response, a `GroupMember`, or what `rsp.assigned` gave. */
export function isGroupMember(options: object): boolean {
  const isJoined = 'generationId' in options && ('protocolName' in options || 'protocolType' in options)
  if (!('memberId' in options && (isJoined || 'heartbeatIntervalMs' in options))) return false
  const { errorCode = NO_ERROR } = options as { errorCode?: number }
  if (errorCode !== NO_ERROR)
    throw invalidValue('options', `comes from a response with error ${errorCode}, so it is no member`)
  return true
}
