import type { Api } from '../../codec/api.js'
import type { ReceivedRequest } from '../../target/step.js'
import { AUTHORIZED_OPERATIONS } from './authorized-operations.js'
import { Exchange, type GuardedCall, type Layer, type Serve } from './exchange.js'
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
  const wrap = (next: Serve, layer: Layer | undefined): Serve =>
    layer ? async (current) => layer.step(new Exchange(current, call, next) as never) : next
  let next = quotas.isEmpty ? serve : wrap(serve, QUOTAS.get(key))
  if (!authorizer.allowsAll(call)) {
    if (!RULES.has(key)) throw new Error(`the mock has no rule for who may send ${name}`)
    next = wrap(next, RULES.get(key))
  }
  return wrap(next, OPERATIONS.get(key))(request)
}
