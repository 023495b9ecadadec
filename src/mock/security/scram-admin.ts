import { SCRAM_MECHANISMS } from '../../facts/enums.js'
import {
  AlterUserScramCredentials,
  type AlterUserScramCredentialsRequest,
} from '../../schemas/codecs/AlterUserScramCredentials.js'
import { DescribeUserScramCredentials } from '../../schemas/codecs/DescribeUserScramCredentials.js'
import { repeatedIn } from '../collections.js'
import { serves } from '../handler.js'
import { EMPTY_MESSAGE, attempt, found, refuseIf, type Outcome } from '../refusal.js'
import { checkIterations, ScramUsers, type ScramName } from './scram-users.js'

type Change = AlterUserScramCredentialsRequest['deletions' | 'upsertions'][number]

/** Validates a deletion or an upsertion, and gives the function that applies it. */
function checkedChange(users: ScramUsers, change: Change): () => void {
  const { name } = change
  refuseIf(name === '', 'UNACCEPTABLE_CREDENTIAL', 'a user needs a name')
  const known = (Object.keys(SCRAM_MECHANISMS) as ScramName[]).find(
    (each) => SCRAM_MECHANISMS[each] === change.mechanism,
  )
  const mechanism = found(known, 'UNSUPPORTED_SASL_MECHANISM')
  if ('iterations' in change) {
    checkIterations(change.iterations)
    return () => users.upsert(name, mechanism, change)
  }
  refuseIf(!users.has(name, mechanism), 'RESOURCE_NOT_FOUND', 'the user has no such credential')
  return () => users.delete(name, mechanism)
}

export const alterUserScramCredentials = serves(AlterUserScramCredentials, [0, 0], (request, { state }) => {
  const users = state.security.scramUsers
  const changes = new Map<string, Outcome & { apply?: () => void }>()
  for (const change of [...request.deletions, ...request.upsertions]) {
    const { name } = change
    // A user's first error stands. Only a second change after a valid one counts as a duplicate.
    if (changes.get(name)?.errorCode) continue
    const outcome = attempt(() => {
      refuseIf(changes.has(name), 'DUPLICATE_RESOURCE', 'the user comes twice')
      return { apply: checkedChange(users, change) }
    })
    changes.set(name, outcome)
  }
  return {
    results: [...changes].map(([user, { apply, ...outcome }]) => ({ user, ...(apply ? attempt(apply) : outcome) })),
  }
})

export const describeUserScramCredentials = serves(DescribeUserScramCredentials, [0, 0], ({ users }, { state }) => {
  const { scramUsers } = state.security
  const names = users?.length ? users.map(({ name }) => name) : scramUsers.names
  const repeated = repeatedIn(names)
  return {
    results: [...new Set(names)].map((user) => ({
      user,
      ...attempt(() => {
        const credentialInfos = scramUsers.describe(user)
        refuseIf(repeated.has(user), 'DUPLICATE_RESOURCE', 'the user comes twice')
        refuseIf(credentialInfos.length === 0, 'RESOURCE_NOT_FOUND', 'the user has no credential')
        return { ...EMPTY_MESSAGE, credentialInfos }
      }),
    })),
  }
})
