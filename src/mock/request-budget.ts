// A short request can ask for the whole cluster thousands of times over, so what it makes the mock do is counted too.

import { ELEMENT_BYTES, MAX_RECORD_ELEMENTS, Spent } from '../codec/budget.js'
import { isBytes } from '../codec/bytes.js'
import { KafkaWireError } from '../codec/errors.js'
import { DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import { attempt } from './refusal.js'

export type MockLimits = Pick<DecodeBatchesOptions, 'maxElements' | 'maxDecompressedBytes'>

/** Half of what a decoder takes, since the mock copies an answer as it fits it to a version. */
const MAX_ANSWER_ELEMENTS = 250_000

function elementsIn(value: unknown): number {
  if (typeof value === 'string' || isBytes(value)) return value.length / ELEMENT_BYTES
  if (typeof value !== 'object' || value === null) return 0
  if (Array.isArray(value)) return value.reduce<number>((sum, item) => sum + 1 + elementsIn(item), 0)
  let sum = 0
  for (const name in value) sum += elementsIn((value as Record<string, unknown>)[name])
  return sum
}

export class RequestBudget {
  readonly #limits: MockLimits
  readonly #spent = new Spent()
  #elements = 0

  /** `maxElements` is for requests, so it can raise the other limits, and does not lower them. */
  constructor(limits: MockLimits) {
    this.#limits = limits
  }

  /** For the records of all the request's partitions. */
  records(checkCrc = false): DecodeSettings {
    const { maxElements = 0, maxDecompressedBytes } = this.#limits
    const options = { maxElements: Math.max(maxElements, MAX_RECORD_ELEMENTS), maxDecompressedBytes, checkCrc }
    return new DecodeSettings(options, this.#spent)
  }

  /** Past the limit it throws, and the connection is closed. */
  spend(elements: number): void {
    const limit = Math.max(this.#limits.maxElements ?? 0, MAX_ANSWER_ELEMENTS)
    if ((this.#elements += elements) <= limit) return
    const reason = `the answer needs more than ${limit} elements: ask for less, or raise maxElements above that`
    throw new KafkaWireError('LIMIT_EXCEEDED', reason)
  }

  /** Like `attempt`, for an item of a request whose answer grows with the cluster. */
  attempt<Result extends object>(step: () => Result): ReturnType<typeof attempt<Result>> {
    const answer = attempt(step)
    this.spend(elementsIn(answer))
    return answer
  }
}
