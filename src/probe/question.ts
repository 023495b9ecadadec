// A request to one broker, and the ways in which a check judges the response.

import type { Api, RequestInitOf, ResponseOf } from '../codec/api.js'
import type { Address } from '../common/address.js'
import type { EncodableRequest } from '../frame/encode.js'
import * as rsp from '../rsp/index.js'
import { DescribeClientQuotas } from '../schemas/codecs/DescribeClientQuotas.js'
import { ErrorCode, errorName, type ErrorName } from '../schemas/errors.js'
import { compare, type Mismatch } from './compare.js'
import type { Expected } from './expected.js'
import { TRANSIENT_ERRORS, type ProbeClient } from './probe-client.js'
import type { OwnGroup } from './probed-cluster.js'
import { difference, expectSame } from './verdicts.js'

const MISMATCHES_SHOWN = 3

/** A cluster that does not tell its quotas may have some. */
function mayBeThrottled(checking: ProbeClient): Promise<boolean> {
  return checking.shared('quotas', async (client) => {
    if (!client.has(DescribeClientQuotas)) return true
    const { errorCode, entries } = await client.send(client.request(DescribeClientQuotas, { components: [] }))
    return errorCode !== ErrorCode.NONE || Boolean(entries?.length)
  })
}

/** Each method sends the request, and retries a transient error that it does not expect. */
export class Question<A extends Api> {
  readonly #client: ProbeClient
  readonly #request: EncodableRequest<A>
  readonly #to: Address | undefined

  constructor(client: ProbeClient, request: EncodableRequest<A>, to?: Address) {
    this.#client = client
    this.#request = request
    this.#to = to
  }

  /** Expects a response with no error. */
  ok(): Promise<ResponseOf<A>> {
    return this.#client.ok(this.#request, this.#to)
  }

  /** Compares every field of the response. A request that blocks its connection needs a `socketName` of its own. */
  expect(expected: Expected<ResponseOf<A>>, socketName?: string): Promise<ResponseOf<A>> {
    const [client, request] = [this.#client, this.#request]
    let mismatches: Mismatch[] = []
    return client.eventually(
      async () => {
        mismatches = []
        const response = await client.send(request, this.#to, socketName)
        mismatches = compare(request.api, request.version, response, expected)
        const { throttleTimeMs = 0 } = response as { throttleTimeMs?: number }
        if (throttleTimeMs !== 0 && !(await mayBeThrottled(client)))
          mismatches.push({ text: difference('throttleTimeMs, with no quota', String(throttleTimeMs), '0') })
        if (mismatches.length === 0) return response
        client.lastExchange = { request, response }
        const texts = mismatches.slice(0, MISMATCHES_SHOWN).map(({ text }) => text)
        const rest = mismatches.length - texts.length
        throw new Error([...texts, ...(rest > 0 ? [`and ${rest} more`] : [])].join('; '))
      },
      () => mismatches.some(({ errorCode }) => TRANSIENT_ERRORS.includes(errorCode)),
    )
  }

  /** `expect`, for a change that takes a moment to become visible. */
  expectSoon(expected: Expected<ResponseOf<A>>): Promise<ResponseOf<A>> {
    return this.#client.eventually(() => this.expect(expected))
  }

  /** Expects the response to have one of these errors. */
  refused(...expected: ErrorName[]): Promise<void> {
    let code: number = ErrorCode.NONE
    return this.#client.eventually(
      async () => {
        code = ErrorCode.NONE
        const response = await this.#client.send(this.#request, this.#to)
        code = rsp.errors<EncodableRequest>(this.#request, response)[0]?.error.errorCode ?? ErrorCode.NONE
        const name = errorName(code)
        expectSame('the error', name ?? code, expected.find((wanted) => wanted === name) ?? expected[0])
      },
      () => TRANSIENT_ERRORS.includes(code),
    )
  }
}

/** Without `to`, the request goes to the seed. */
export function ask<A extends Api>(client: ProbeClient, api: A, init: RequestInitOf<A>, to?: Address): Question<A> {
  return new Question(client, client.request(api, init), to)
}

/** Asks a group's coordinator. The request has the fields of the group or its member, and then `more`. */
export function askAs<A extends Api>(client: ProbeClient, who: OwnGroup, api: A, more?: RequestInitOf<A>): Question<A> {
  return ask(client, api, { ...who, ...more } as RequestInitOf<A>, who.coordinator)
}
