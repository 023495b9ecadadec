// What a capture's summary could not see, in words.

import type { PassedOver } from './events.js'
import type { Finding } from './findings/finding.js'
import { LASTING_MS } from './findings/rule.js'
import { groupsText, numberText, topicsText } from './findings/wording.js'
import { passedOverText } from './passed-over.js'

/** Counts of what a summary's other numbers may lack. */
export interface CaptureGaps {
  skippedBytes: number
  gaps: number
  cutFrames: number
  /** They are malformed, or of an unknown API or version. */
  unreadFrames: number
  deviatingFrames: number
  unpairedResponses: number
  missedResponses: number
  doubtfulExchanges: number
  /** How often the findings passed over a client, a partition or an error, at the limit on what they remember. */
  findingOverflows: number
  /** Groups committed offsets for these partitions, and nothing told where their logs end. */
  unknownLag: Pick<Finding, 'groupIds' | 'topics'>
  /** The packets and connections that gave no exchange, from `capture.stats`. */
  passedOver: PassedOver[]
}

interface Judged {
  capture: CaptureGaps
  requests: number
  durationMs: number
  apis: { api: string }[]
}

type Notes = Partial<Record<Exclude<keyof CaptureGaps, 'passedOver' | 'unknownLag'>, string>>

const UNREAD: Notes = {
  gaps: 'gaps between frames',
  skippedBytes: 'bytes skipped',
  cutFrames: 'frames captured in part',
  unreadFrames: 'frames that are malformed, or of an unknown API or version',
  unpairedResponses: 'responses left unpaired',
  missedResponses: 'requests whose response may have been missed',
  findingOverflows: 'clients, partitions and errors that came after the findings had reached their limit on memory',
}
const DOUBTFUL: Notes = {
  deviatingFrames: 'frames that deviate from the protocol',
  doubtfulExchanges: 'exchanges that are in doubt',
}

function countedNotes(notes: Notes, capture: CaptureGaps): string[] {
  return Object.entries(notes).flatMap(([key, text]) => {
    const count = capture[key as keyof Notes]
    return count > 0 ? [`${text}: ${numberText(count)}`] : []
  })
}

/** What may hide a finding. */
export function notJudgedIn({ capture, requests, durationMs, apis }: Judged): string[] {
  const hidden = capture.passedOver.filter(({ reason }) => reason !== 'NO_DATA' && reason !== 'NOT_IP')
  const lines = [...hidden.map(passedOverText), ...countedNotes(UNREAD, capture)]
  const { groupIds, topics } = capture.unknownLag
  if (groupIds.length > 0)
    lines.push(
      `the lag of ${groupsText(groupIds)} on ${topicsText(topics)}, whose log end was not seen, or was seen under an id that -b can name`,
    )
  if (requests === 0) lines.push('everything, since there is no request')
  else if (durationMs < LASTING_MS)
    lines.push(`faults that must last ${LASTING_MS / 1000} s, since the requests span less`)
  else if (!apis.some(({ api }) => api === 'Fetch')) lines.push('open transactions, since only a Fetch shows them')
  return lines
}

/** What was judged, though it may be wrong. */
export function doubtsIn(capture: CaptureGaps): string[] {
  return countedNotes(DOUBTFUL, capture)
}
