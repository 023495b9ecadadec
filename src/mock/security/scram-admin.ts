import { MECHANISMS } from '../../req/scram.js'
import { AlterUserScramCredentials } from '../../schemas/codecs/AlterUserScramCredentials.js'
import { DescribeUserScramCredentials } from '../../schemas/codecs/DescribeUserScramCredentials.js'
import { serves } from '../handler.js'
import { attempt, found, refuseIf, type Outcome } from '../refusal.js'
import { repeatedIn } from './guarded-request.js'
import { checkIterations, type ScramName } from './scram-users.js'

function mechanismOf({ name, mechanism }: { name: string; mechanism: number }): ScramName {
  refuseIf(name === '', 'UNACCEPTABLE_CREDENTIAL', 'a user needs a name')
  const names = Object.keys(MECHANISMS) as ScramName[]
  return found(
    names.find((each) => MECHANISMS[each] === mechanism),
    'UNSUPPORTED_SASL_MECHANISM',
  )
}

export const alterUserScramCredentials = serves(
  AlterUserScramCredentials,
  [0, 0],
  ({ deletions, upsertions }, { state }) => {
    const users = state.security.scramUsers
    const changes = new Map<string, Outcome & { apply?: () => void }>()
    // A user's first error stands. Only a second change after a valid one counts as a duplicate.
    const plan = (name: string, check: () => () => void): void => {
      if (changes.get(name)?.errorCode) return
      const outcome = attempt(() => {
        refuseIf(changes.has(name), 'DUPLICATE_RESOURCE', 'the user comes twice')
        return { apply: check() }
      })
      changes.set(name, outcome)
    }
    for (const deletion of deletions) {
      plan(deletion.name, () => {
        const mechanism = mechanismOf(deletion)
        refuseIf(!users.has(deletion.name, mechanism), 'RESOURCE_NOT_FOUND', 'the user has no such credential')
        return () => users.delete(deletion.name, mechanism)
      })
    }
    for (const upsertion of upsertions) {
      plan(upsertion.name, () => {
        const mechanism = mechanismOf(upsertion)
        checkIterations(upsertion.iterations)
        return () => users.upsert(upsertion.name, mechanism, upsertion)
      })
    }
    return {
      results: [...changes].map(([user, { apply, ...outcome }]) => ({ user, ...(apply ? attempt(apply) : outcome) })),
    }
  },
)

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
        return { credentialInfos }
      }),
    })),
  }
})
