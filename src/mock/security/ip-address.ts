import { isIPv4 } from 'node:net'

/** Of an address that `isIP` accepts: 4 bytes, or 16. */
export function ipBytes(address: string): Buffer {
  if (isIPv4(address)) return Buffer.from(address.split('.').map(Number))
  const bytesOf = (groups: string): Buffer[] =>
    groups
      .split(':')
      .filter(Boolean)
      .map((group) => (isIPv4(group) ? ipBytes(group) : Buffer.from(group.padStart(4, '0'), 'hex')))
  const [head, tail = Buffer.alloc(0)] = address
    .replace(/%.*/, '')
    .split('::')
    .map((half) => Buffer.concat(bytesOf(half)))
  return Buffer.concat([head, Buffer.alloc(16 - head.length - tail.length), tail])
}
