import { BlockList, isIP } from 'node:net'

/** As Java prints it: eight groups, with no leading zeros. */
const JAVA_IPV6 = /^((0|[1-9a-f][\da-f]{0,3})(:|$)){8}$/

function cidrOf(range: string): [network: string, prefix: number] | undefined {
  const [, network = '', prefix] = /^(.+)\/(\d{1,3})$/.exec(range) ?? []
  return isIP(network) && Number(prefix) <= (isIP(network) === 4 ? 32 : 128) ? [network, Number(prefix)] : undefined
}

/** Kafka takes any text that is no range, though only an address can match. */
export function isValidHost(host: string): boolean {
  return host.includes('/') ? cidrOf(host) !== undefined : host !== ''
}

/** Kafka compares an address as text, so `::1` must be written `0:0:0:0:0:0:0:1`. */
export function coversHost(host: string, address: string): boolean {
  if (host === '*') return true
  const cidr = isIP(host) === 6 && JAVA_IPV6.test(host) ? ([host, 128] as const) : cidrOf(host)
  if (cidr === undefined) return host === address && isIP(address) === 4
  // A BlockList would find an IPv4 address in an IPv6 range.
  if (isIP(cidr[0]) !== isIP(address)) return false
  const [list, family] = [new BlockList(), isIP(address) === 4 ? 'ipv4' : 'ipv6'] as const
  list.addSubnet(cidr[0], cidr[1], family)
  return list.check(address, family)
}
