import { isIP, isIPv4 } from 'node:net'
import { ipBytes } from './ip-address.js'

const bitsOf = (address: string): string =>
  [...ipBytes(address)].map((byte) => byte.toString(2).padStart(8, '0')).join('')

/** The leading bits of a CIDR range. */
function prefixOf(range: string): string | undefined {
  const [, address = '', length] = /^(.+)\/(\d{1,3})$/.exec(range) ?? []
  if (!isIP(address) || Number(length) > bitsOf(address).length) return undefined
  return `${isIP(address)} ${bitsOf(address).slice(0, Number(length))}`
}

/** Kafka takes any text that is no range, though only an address can match. */
export function isValidHost(host: string): boolean {
  return host.includes('/') ? prefixOf(host) !== undefined : host !== ''
}

/** Kafka compares an address as Java prints it, so `::1` must be written `0:0:0:0:0:0:0:1`. */
export function coversHost(host: string, address: string): boolean {
  if (host === '*') return true
  if (!isIP(address)) return false
  if (host.includes('/')) return `${isIP(address)} ${bitsOf(address)}`.startsWith(prefixOf(host)!)
  if (isIPv4(address)) return host === address
  const groups = ipBytes(address).toString('hex').match(/.{4}/g)!
  return host === groups.map((group) => parseInt(group, 16).toString(16)).join(':')
}
