// What `decode` says about the parts of a capture that it passed over.

import type { CaptureStats } from '../capture/index.js'
import { passedOverText } from '../capture/passed-over.js'
import { printable } from '../codec/describe.js'
import { note } from './output.js'

const PLACEHOLDER = 'CAPTURE'

/** No quoting of these characters holds in every shell, and a terminal acts on control characters. */
function shellWord(path: string): string {
  if (/^[\w./-]+$/.test(path)) return path
  return /['\\\u2018-\u201b]/.test(path) || printable(path) !== path ? PLACEHOLDER : `'${path}'`
}

/**
 * The plain bytes go to tshark's `data` dissector, since with `kafka` it stops at the first frame above 256 KiB. They go
 * through a pipe, so that no file is overwritten and no password is left on disk. Without `-Y`, it also exports
 * plain traffic that it takes for another protocol.
 */
function decryptCommand(path: string | undefined, ports: number[]): string {
  return [
    `tshark -r ${path === undefined ? PLACEHOLDER : shellWord(path)}`,
    '-o tls.keylog_file:keys.log -o tcp.reassemble_out_of_order:TRUE',
    ...ports.map((port) => `-d tcp.port==${port},tls -d tls.port==${port},data`),
    '-Y tls -U "OSI layer 7" -w - | kafka-wire decode -',
  ].join(' ')
}

export function notePassedOver({ passedOver }: CaptureStats, path: string | undefined): void {
  // `decode` names the link types in warnings of its own.
  for (const row of passedOver) if (row.reason !== 'UNKNOWN_LINK') note(`passed over ${passedOverText(row)}`)
  const [whole, midStream] = ['TLS', 'TLS_MID_STREAM'].map((name) => passedOver.find(({ reason }) => reason === name))
  if (whole) {
    note("hint: with the clients' TLS key log in keys.log, tshark can decrypt the connections:")
    note(`  ${decryptCommand(path, whole.ports)}`)
  } else if (midStream)
    note('hint: tshark can decrypt TLS with a key log, if the capture starts before the clients connect')
  if (whole ?? midStream)
    note('hint: without keys, `kafka-wire proxy --record FILE` records the plain traffic of its clients')
}
