// Counts the packets and connections of a capture that give no exchange, and says why in words.

import type { PassedOver } from './events.js'

/** A scan has thousands, and a cluster with a port for each broker has far fewer. */
const MAX_PORTS = 100
const PORTS_NAMED = 5

const REASONS: Record<PassedOver['reason'], [unit: PassedOver['unit'], text: string]> = {
  UNKNOWN_LINK: ['packet', 'the link type is not known'],
  NOT_IP: ['packet', 'not IP'],
  NOT_TCP: ['packet', 'neither TCP nor a known tunnel'],
  ENCRYPTED_TUNNEL: ['packet', 'encrypted by IPsec or WireGuard, so capture inside the tunnel'],
  FRAGMENT: ['packet', 'IP fragments are not joined'],
  CUT_HEADER: ['packet', 'the headers are cut off'],
  BAD_HEADER: ['packet', 'the headers are malformed'],
  TLS: ['connection', 'encrypted by TLS'],
  TLS_MID_STREAM: ['connection', 'encrypted by TLS, with a start that was not captured'],
  NOT_KAFKA: ['connection', 'the first bytes are not a Kafka request'],
  NO_REQUEST: ['connection', 'the start was not captured, and no Kafka request was found'],
  ONE_DIRECTION: ['connection', 'only one direction was captured, and it has no Kafka request'],
  MISSING_BYTES: ['connection', 'packets are missing or cut, and no Kafka request was found'],
  NO_DATA: ['connection', 'no data was sent'],
}

export function countPassedOver(rows: PassedOver[], reason: PassedOver['reason'], bytes: number, port?: number): void {
  let row = rows.find((each) => each.reason === reason)
  if (row === undefined) rows.push((row = { unit: REASONS[reason][0], reason, count: 0, bytes: 0, ports: [] }))
  row.count++
  row.bytes += bytes
  if (port !== undefined && row.ports.length < MAX_PORTS && !row.ports.includes(port)) row.ports.push(port)
}

/** Such as `2 connections to port 9093: encrypted by TLS`. */
export function passedOverText({ unit, reason, count, ports }: PassedOver): string {
  const named = ports.slice(0, PORTS_NAMED).join(', ') + (ports.length > PORTS_NAMED ? ' and others' : '')
  const place = ports.length === 0 ? '' : ` to port${ports.length === 1 ? '' : 's'} ${named}`
  return `${count.toLocaleString('en-US')} ${unit}${count === 1 ? '' : 's'}${place}: ${REASONS[reason][1]}`
}
