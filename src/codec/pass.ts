// One pass over a body checks it, and perhaps writes it. The compiler makes far better code for a buffer and a state that
// are constants, so there is one of each, and a pass that begins inside another sets that one aside.

import { dataViewOf } from './bytes.js'
import type { UnknownTag } from './tags.js'

const SPILL_AT = 768 << 10
/**
 * Only arrays, strings and bytes make room. This holds what can come between two of those: the longest string, and the
 * most fields that the generator allows in one struct.
 */
const SPARE_BYTES = 1700 << 10
const LEAST_ROOM = 1024

/** Pages that are never written take no memory. */
export const SCRATCH = /* @__PURE__ */ new Uint8Array(SPILL_AT + SPARE_BYTES)
export const SCRATCH_VIEW = /* @__PURE__ */ dataViewOf(SCRATCH)

export interface Payload {
  /** Its place among the fields. */
  at: number
  bytes: Uint8Array
}

export const pass = {
  isOpen: false,
  /** While this is false, results make up the decoded form, and what goes to the scratch buffer is taken back. */
  writes: false,
  version: 0,
  flexible: false,
  /** Records that are given as several arrays stay so. */
  keepsParts: false,
  /** What the version lacks is checked, and left out. */
  omits: false,
  /** Every ignorable field that the version lacks is left out, as in Java. */
  dropsIgnorable: false,
  /** The message may hold a secret, so its bytes get a buffer of their own. */
  isSecret: false,

  /** This pass has the scratch buffer from `start` to `at`, and spills it once `at` is beyond `limit`. */
  start: 0,
  at: 0,
  limit: SPILL_AT,
  /** Fields that had to leave the scratch buffer, and payloads that are kept by reference. */
  held: undefined as { spilled: Uint8Array[]; spilledBytes: number; payloads: Payload[] } | undefined,

  /** How many fields of the current struct were left out. If it has more keys than the rest, one of them is unknown. */
  unset: 0,
  /** The tagged fields that the current struct is about to end with. */
  tags: undefined as UnknownTag[] | undefined,
  /** Under `omits`, a field of the current struct that holds a null which only other versions allow. */
  absentNull: undefined as { name: string; versions: string } | undefined,
  /** Set if such a null has been written. The checked form must then be written anew. */
  isSpoiled: false,
}

export type OuterPass = typeof pass | undefined

/** Gives what `endPass` needs. A tagged field, or a getter of the body, begins a pass inside another. */
export function beginPass(
  version: number,
  flexible: boolean,
  writes: boolean,
  keepsParts: boolean,
  omits: boolean,
): OuterPass {
  const outer = pass.isOpen === true ? setAside() : undefined
  pass.isOpen = true
  pass.writes = writes
  pass.version = version
  pass.flexible = flexible
  pass.keepsParts = keepsParts
  pass.omits = omits
  pass.dropsIgnorable = false
  pass.unset = 0
  pass.isSpoiled = false
  return outer
}

function setAside(): OuterPass {
  const outer = { ...pass }
  pass.start = pass.at
  pass.limit = Math.max(SPILL_AT, pass.at + LEAST_ROOM)
  pass.held = pass.tags = pass.absentNull = undefined
  return outer
}

/** To be called after an error too. */
export function endPass(outer: OuterPass): void {
  pass.isOpen = false
  pass.at = 0
  pass.held = pass.tags = pass.absentNull = undefined
  if (outer !== undefined) Object.assign(pass, outer)
}
