// Reads ASN.1, for certificates and key stores. Besides DER it takes BER, which Bouncy Castle and NSS write.
// Anything but the expected shape throws a RangeError.

export interface DerValue {
  /** The first byte, which also has the class and whether the value is constructed. */
  tag: number
  content: Buffer
  /** With the tag and the length. */
  encoded: Buffer
  depth: number
}

export const Tag = { INTEGER: 0x02, OID: 0x06, SEQUENCE: 0x30 } as const

const CONSTRUCTED = 0x20
const INDEFINITE_LENGTH = 0x80
/** These bound the time and the memory that a damaged file can take. The limit for an OID is Java's too. */
const [MAX_DEPTH, MAX_ITEMS, MAX_OID_LENGTH] = [32, 100_000, 4096]

const malformed = (): RangeError => new RangeError('malformed ASN.1')

/** Reads the first value. Like Java and OpenSSL, it ignores any bytes after that. */
export function readDer(bytes: Buffer, depth = 0): DerValue {
  const [tag, size] = bytes
  if (bytes.length < 2 || depth > MAX_DEPTH) throw malformed()
  if (size === INDEFINITE_LENGTH) {
    if (!(tag & CONSTRUCTED)) throw malformed()
    let end = 2
    // Two zero bytes follow the last item.
    while (bytes.readUInt16BE(end) !== 0) end += readDer(bytes.subarray(end), depth + 1).encoded.length
    return { tag, content: bytes.subarray(2, end), encoded: bytes.subarray(0, end + 2), depth }
  }
  const lengthBytes = Math.max(0, size - INDEFINITE_LENGTH)
  const start = 2 + lengthBytes
  const end = start + (lengthBytes > 0 ? bytes.readUIntBE(2, lengthBytes) : size)
  if (end > bytes.length) throw malformed()
  return { tag, content: bytes.subarray(start, end), encoded: bytes.subarray(0, end), depth }
}

export function items(value: DerValue | undefined): DerValue[] {
  if (value === undefined || !(value.tag & CONSTRUCTED)) throw malformed()
  const found: DerValue[] = []
  for (let at = 0; at < value.content.length; at += found.at(-1)!.encoded.length) {
    if (found.push(readDer(value.content.subarray(at), value.depth + 1)) > MAX_ITEMS) throw malformed()
  }
  return found
}

/** BER may give a string in pieces. */
export function octets(value: DerValue | undefined): Buffer {
  return value && !(value.tag & CONSTRUCTED) ? value.content : Buffer.concat(items(value).map(octets))
}

export function positiveInteger(value: DerValue | undefined): number {
  const number = value?.tag === Tag.INTEGER ? parseInt(value.content.toString('hex'), 16) : NaN
  if (number > 0) return number
  throw malformed()
}

export function oid(value: DerValue | undefined): string {
  if (value?.tag !== Tag.OID || value.content.length > MAX_OID_LENGTH) throw malformed()
  const arcs: bigint[] = []
  let arc = 0n
  for (const byte of value.content) {
    arc = (arc << 7n) | BigInt(byte & 0x7f)
    if (byte < 0x80) [arcs[arcs.length], arc] = [arc, 0n]
  }
  if (arcs.length === 0) throw malformed()
  // The first number holds two arcs.
  const top = arcs[0] < 80n ? arcs[0] / 40n : 2n
  return [top, arcs[0] - top * 40n, ...arcs.slice(1)].join('.')
}

/** Reads a sequence of an OID and a value, such as an algorithm with its parameters, or an attribute. */
export function oidAndValue(sequence: DerValue | undefined): [oid: string, value: DerValue | undefined] {
  const [id, value] = items(sequence)
  return [oid(id), value]
}
