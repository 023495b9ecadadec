// Clients that a newer Kafka would refuse.

import type { Versions } from '../../frame/versions.js'
import type { CapturedExchange } from '../events.js'
import { extend, groupsOf, periodOf, sumOf, type Client, type Context, type Draft, type Rule } from './rule.js'
import { clientsText, listText, periodText } from './wording.js'

interface Use {
  clientId: string | null
  request: { api: string; version: number; minVersion: number }
  start: number
  end: number
  count: number
}

export class OldVersions implements Rule {
  readonly #context: Context
  readonly #release: string
  readonly #versions: Versions
  readonly #uses = new Map<string, Use>()

  constructor(context: Context, release: string, versions: Versions) {
    this.#context = context
    this.#release = release
    this.#versions = versions
  }

  /** A version that is too new is no finding, since a client that negotiates would use an older one. */
  add({ request: { api, apiKey, version, time } }: CapturedExchange, { clientId }: Client): void {
    const minVersion = this.#versions.rangeOfKey(apiKey)?.[0] ?? 0
    if (api === undefined || version < 0 || version >= minVersion) return
    const use = this.#context.entry(this.#uses, JSON.stringify([clientId, apiKey, version]), () => ({
      clientId,
      request: { api: api.name, version, minVersion },
      start: time,
      end: time,
      count: 0,
    }))
    if (use === undefined) return
    extend(use, time)
    use.count++
  }

  drafts(): Draft[] {
    return groupsOf(this.#uses.values(), ({ clientId }) => clientId).map((uses) => {
      const [{ clientId }, { start, end }] = [uses[0], periodOf(uses)]
      const requests = uses.map(({ request }) => request)
      const used = requests.map(({ api, version, minVersion }) => `${api} v${version} (v${minVersion} is the oldest)`)
      const subject = clientsText([clientId])
      return {
        kind: 'refusedVersion',
        severity: 'notice',
        sentence: `Kafka ${this.#release} would refuse ${subject}: ${periodText(start, end)} it sent ${listText(used)}.`,
        start,
        end,
        clientIds: [clientId],
        groupIds: [],
        topics: [],
        subject,
        cause: '',
        weight: sumOf(uses, ({ count }) => count),
        evidence: { release: this.#release, requests },
      }
    })
  }
}
