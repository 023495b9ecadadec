import type { Driver } from '../conn/driver.js'
import type { Traffic } from '../conn/events.js'
import { combine, noTraffic, ratesBetween } from '../conn/stats.js'
import { startTimer, type Timer } from '../common/timers.js'
import type { ClusterSettings } from './options.js'

type Totals = Map<string, Traffic>

const sum = (a: Traffic, b: Traffic): Traffic => combine(a, b, (x, y) => x + y)

function add(totals: Totals, address: string, traffic: Traffic): void {
  totals.set(address, sum(totals.get(address) ?? noTraffic(), traffic))
}

/** Emits the rates of all of a client's connections, those that have closed too. */
export class TrafficMeter {
  readonly #settings: ClusterSettings
  readonly #open = new Map<Driver, string>()
  readonly #ofClosed: Totals = new Map()
  readonly #sweeps: { at: number; totals: Totals }[] = []
  #timer: Timer

  constructor(settings: ClusterSettings) {
    this.#settings = settings
    this.#schedule()
  }

  watch(address: string, driver: Driver): void {
    this.#open.set(driver, address)
    void driver.closed.then(() => {
      this.#open.delete(driver)
      add(this.#ofClosed, address, driver.traffic)
    })
  }

  stop(): void {
    clearTimeout(this.#timer)
  }

  #schedule(): void {
    // Outside Node a timer is a number.
    this.#timer = startTimer(this.#settings.stats.intervalMs, () => this.#sweep())
    this.#timer?.unref?.()
  }

  #sweep(): void {
    const { stats, emit } = this.#settings
    const totals = new Map(this.#ofClosed)
    for (const [driver, address] of this.#open) add(totals, address, driver.traffic)
    const [oldest] = this.#sweeps
    const at = performance.now()
    if (this.#sweeps.push({ at, totals }) > stats.samples) this.#sweeps.shift()
    this.#schedule()
    if (oldest === undefined) return
    const elapsedMs = at - oldest.at
    const perBroker: Totals = new Map()
    for (const [address, now] of totals)
      perBroker.set(address, ratesBetween(oldest.totals.get(address) ?? noTraffic(), now, elapsedMs))
    emit({
      type: 'stats',
      elapsedMs,
      perSecond: [...perBroker.values()].reduce(sum, noTraffic()),
      ...(stats.perBroker && { perBroker }),
    })
  }
}
