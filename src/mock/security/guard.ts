import type { Api } from '../../codec/api.js'
import { chain } from '../../server/middleware.js'
import type { ReceivedRequest } from '../../target/target.js'
import { AUTHORIZED_OPERATIONS } from './authorized-operations.js'
import { GuardedRequest, type GuardedCall, type Layer, type Serve } from './guarded-request.js'
import { CLUSTER_RULES } from './rules/cluster.js'
import { GROUP_RULES } from './rules/groups.js'
import { TOPIC_RULES } from './rules/topics.js'
import { TRANSACTION_RULES } from './rules/transactions.js'
import { THROTTLES } from './throttles.js'

export type { GuardedCall }

const byKey = (layers: readonly Layer[]): ReadonlyMap<number, Layer> =>
  new Map(layers.map((layer) => [layer.api.key, layer]))

const RULES = byKey([...CLUSTER_RULES, ...TOPIC_RULES, ...GROUP_RULES, ...TRANSACTION_RULES])
const OPERATIONS = byKey(AUTHORIZED_OPERATIONS)
const QUOTAS = byKey(THROTTLES)

/** Stands between the interceptors and the handlers. `serve` gives a body with only the fields of its version. */
export function guard(request: ReceivedRequest<Api>, call: GuardedCall, serve: Serve): Promise<object> {
  const { authorizer, quotas } = call.state.security
  const { key, name } = request.api
  const needsRule = !authorizer.allowsAll(call)
  if (needsRule && !RULES.has(key)) throw new Error(`the mock has no rule for who may send ${name}`)
  const layers = [OPERATIONS.get(key), needsRule && RULES.get(key), !quotas.isEmpty && QUOTAS.get(key)]
  const middleware = layers
    .filter((layer) => !!layer)
    .map(
      (layer) => async (current: ReceivedRequest<Api>, next: Serve) =>
        layer.step(new GuardedRequest(current, call, next) as never),
    )
  return chain(middleware, serve)(request)
}
