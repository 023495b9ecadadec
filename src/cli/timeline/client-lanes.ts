// Gives each client its lane, and counts all its exchanges over time.

import { hostOf } from '../../capture/progress.js'
import type { CapturedConnection } from '../../capture/index.js'
import { OTHERS } from '../../capture/tally.js'
import { COUNTS, type Lane } from './model.js'
import { nameText, timeOf, type Exchange, type Outcome } from './rows.js'
import { SeriesPool, type Series } from './series.js'

export const MAX_LANES = 10_000

export interface ClientLane extends Pick<Lane, 'clientId' | 'host' | 'software'> {
  index: number
  series: Series
  requests: number
  troubles: number
}

export const clientText = (clientId: string | null): string => (clientId ? nameText(clientId) : '(no client id)')

export class ClientLanes {
  readonly #byName = new Map<string, ClientLane>()
  readonly #latest = new WeakMap<CapturedConnection, { clientId: string | null; lane: ClientLane }>()
  readonly #pool = new SeriesPool({ width: 1 + COUNTS.length, maxRows: 1000, budget: 150_000 }, (rows, into, from) => {
    for (let column = 1; column <= COUNTS.length; column++) rows[into + column] += rows[from + column]
  })

  add(exchange: Exchange, { errors, throttleMs, rebalance }: Outcome): ClientLane {
    const lane = this.#laneOf(exchange)
    const row = [Math.floor(timeOf(exchange.request.time)), 1, errors ? 1 : 0, throttleMs ? 1 : 0, rebalance ? 1 : 0]
    this.#pool.add(lane.series, row)
    lane.requests++
    lane.troubles += row[2] + row[3] + row[4]
    return lane
  }

  finish(): ClientLane[] {
    this.#pool.finish()
    return [...this.#byName.values()]
  }

  #laneOf({ connection, request }: Exchange): ClientLane {
    const latest = this.#latest.get(connection)
    const { clientId = latest?.clientId ?? null } = request
    if (latest?.clientId === clientId) return latest.lane
    let names = { clientId: clientText(clientId), host: hostOf(connection) }
    if (this.#byName.size >= MAX_LANES && !this.#byName.has(JSON.stringify(names)))
      names = { clientId: OTHERS, host: '' }
    const key = JSON.stringify(names)
    const lane = this.#byName.get(key) ?? {
      ...names,
      software: null,
      index: this.#byName.size,
      series: this.#pool.create(),
      requests: 0,
      troubles: 0,
    }
    lane.software ??= connection.clientSoftware && nameText(connection.clientSoftware)
    this.#byName.set(key, lane)
    this.#latest.set(connection, { clientId, lane })
    return lane
  }
}
