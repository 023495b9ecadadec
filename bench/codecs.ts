// The main table: each workload, beside the peers.

import { measure } from './measure.js'
import { JAVASCRIPT_PEERS, US, type Entrant } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { median, medianRatio } from './timing.js'
import type { Workload } from './workloads.js'

export interface Lead {
  work: Workload
  /** How many times faster we are than the best JavaScript peer. */
  ratio: number
}

export async function compareCodecs(
  workloads: readonly Workload[],
  entrants: readonly Entrant[],
  rounds: number,
): Promise<Lead[]> {
  printHeading(['Microseconds', ...entrants.map(({ name }) => name), 'Times the best JavaScript peer', 'Goal'])
  const leads: Lead[] = []
  for (const work of workloads) {
    const samples = await measure(
      entrants.map((entrant) => ({ entrant, work })),
      rounds,
    )
    const ours = samples[entrants.findIndex(({ name }) => name === US)]
    const peers = samples.filter((own, index) => own.length > 0 && JAVASCRIPT_PEERS.includes(entrants[index].name))
    const ratio = Math.min(...peers.map((peer) => medianRatio(peer, ours)))
    const times = samples.map((own) => figure(median(own)))
    printRow([work.title, ...times, figure(ratio), String(work.goal)])
    if (Number.isFinite(ratio)) leads.push({ work, ratio })
  }
  return leads
}
