import type { Api } from '../../codec/api.js'
import type { ApiName } from '../../schemas/api-keys.js'
import { chain } from '../../server/middleware.js'
import type { ReceivedRequest } from '../../target/request-log.js'
import { AUTHORIZED_OPERATIONS } from './authorized-operations.js'
import { GuardedRequest, type GuardedCall, type Layer, type Serve } from './guarded-request.js'
import { CLUSTER_RULES } from './rules/cluster.js'
import { GROUP_RULES } from './rules/groups.js'
import { TOPIC_RULES } from './rules/topics.js'
import { TRANSACTION_RULES } from './rules/transactions.js'
import { THROTTLES } from './throttles.js'

const RULES: Layer = { ...CLUSTER_RULES, ...TOPIC_RULES, ...GROUP_RULES, ...TRANSACTION_RULES }

/** Stands between the interceptors and the handlers. `serve` gives a body with only the fields of its version. */
export function guard(request: ReceivedRequest<Api>, call: GuardedCall, serve: Serve): Promise<object> {
  const { authorizer, quotas } = call.state.security
  const name = request.api.name as ApiName
  const needsRule = !authorizer.allowsAll(call)
  if (needsRule && !RULES[name]) throw new Error(`the mock has no rule for who may send ${name}`)
  const steps = [AUTHORIZED_OPERATIONS[name], needsRule && RULES[name], !quotas.isEmpty && THROTTLES[name]]
  const middleware = steps
    .filter((step) => !!step)
    .map(
      (step) =>
        async (current: ReceivedRequest<Api>, next: Serve): Promise<object> =>
          step(new GuardedRequest(current, call, next) as never),
    )
  return chain(middleware, serve)(request)
}
