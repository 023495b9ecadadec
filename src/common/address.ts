import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { MAX_PORT } from '../codec/protocol.js'
import { checkArray, checkInteger, checkText } from '../codec/values.js'

export interface Address {
  host: string
  port: number
}

/** The text is never shown, since a URL may hold a password. */
export function parseAddress(path: string, address: string | Address): Address {
  if (typeof address === 'object' && address !== null) {
    // An address may have other keys, as a reader's broker has. To pass over these would connect with no TLS or login.
    const misplaced = ['tls', 'ssl', 'sasl'].find((key) => Reflect.get(address, key))
    if (misplaced) throw invalidValue(`${path}.${misplaced}`, 'is no part of an address; `tls` and `sasl` are options')
    if (checkText(`${path}.host`, address.host) === '') throw invalidValue(`${path}.host`, 'is empty')
    return { host: address.host, port: checkInteger(`${path}.port`, address.port, 1, MAX_PORT, 'a port') }
  }
  if (typeof address !== 'string') throw invalidValue(path, `${kindOf(address)} is not 'host:port' or { host, port }`)
  const [, bracketed, name, port] = /^(?:\[([\w:.%-]+)\]|([\p{L}\p{N}_.-]+)):(\d+)$/u.exec(address.trim()) ?? []
  if (port === undefined) throw invalidValue(path, "give one broker as 'host:port' or '[IPv6]:port', with no scheme")
  return { host: bracketed ?? name, port: checkInteger(path, Number(port), 1, MAX_PORT, 'a port') }
}

export function addressText({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`
}

/** Brokers as Kafka's tools take them: separated by commas, each perhaps after a `scheme://`. */
export function parseServers(path: string, servers: string | readonly (string | Address)[]): Address[] {
  const entries = (typeof servers === 'string' ? [servers] : checkArray(path, servers))
    .flatMap<string | Address>((entry) => (typeof entry === 'string' ? entry.split(',') : [entry]))
    .filter((entry) => typeof entry !== 'string' || entry.trim() !== '')
  if (entries.length === 0) throw invalidValue(path, 'give at least one broker')
  return entries.map((entry, index) =>
    parseAddress(`${path}[${index}]`, typeof entry === 'string' ? entry.replace(/^\s*[\w.%+-]*:\/\//, '') : entry),
  )
}
