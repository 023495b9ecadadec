// The main table: each workload, beside the peers.

import { measure, type Measurement } from './measure.js'
import { JAVASCRIPT_PEERS, US, type Entrant } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { median, medianRatio } from './timing.js'
import type { Workload } from './workloads.js'

export interface Lead {
  work: Workload
  /** How many times faster we are than the best JavaScript peer. */
  ratio: number
}

function leadOf(results: ReadonlyMap<string, Measurement>): number {
  const ours = results.get(US)
  const peers = JAVASCRIPT_PEERS.flatMap((name) => results.get(name) ?? [])
  return ours === undefined ? NaN : Math.min(...peers.map(({ samples }) => medianRatio(samples, ours.samples)))
}

export async function compareCodecs(
  workloads: readonly Workload[],
  entrants: readonly Entrant[],
  rounds: number,
): Promise<Lead[]> {
  printHeading(['Microseconds', ...entrants.map(({ name }) => name), 'Times the best JavaScript peer', 'Goal'])
  const leads: Lead[] = []
  for (const work of workloads) {
    const results = await measure(work, entrants, rounds)
    const ratio = leadOf(results)
    const times = entrants.map(({ name }) => figure(median(results.get(name)?.samples ?? [])))
    printRow([work.title, ...times, figure(ratio), String(work.goal)])
    if (Number.isFinite(ratio)) leads.push({ work, ratio })
  }
  return leads
}
