// Frames and bodies that are recorded end up in logs, so `console.log` shows them without their secrets.

import { isBytes } from '../codec/bytes.js'
import type { Struct } from './fields.js'
import { HIDDEN, isSecret } from './secrets.js'

const INSPECT = /* @__PURE__ */ Symbol.for('nodejs.util.inspect.custom')

/** Each struct hides its own fields, so that a part of the body is as safe to print as the whole. */
export function maskBody(body: unknown, isUnderSensitive = false): void {
  if (typeof body !== 'object' || body === null || isBytes(body)) return
  if (Array.isArray(body)) return body.forEach((item) => maskBody(item, isUnderSensitive))
  const struct = body as Struct
  for (const value of Object.values(struct)) maskBody(value, struct.isSensitive === true)
  maskFields(
    struct,
    Object.keys(struct).filter((name) => isSecret(name, struct, isUnderSensitive)),
  )
}

export function maskFields<Target extends object>(target: Target, names: readonly (keyof Target)[]): void {
  if (names.length === 0) return
  const hidden = (): object => Object.fromEntries(names.filter((name) => target[name]).map((name) => [name, HIDDEN]))
  Object.defineProperty(target, INSPECT, { value: () => ({ ...target, ...hidden() }), configurable: true })
}
