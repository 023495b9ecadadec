// A certificate's subject as Java writes it, so that a principal is the same here and in Kafka's ACLs. Node's own text
// has other names for attributes, and another order.

import { items, oidAndValue, readDer, type DerValue } from './der.js'

/** RFC 2253 names only these. Others go by their number, with the value in hex. */
const KEYWORDS: Record<string, string> = {
  '2.5.4.3': 'CN',
  '2.5.4.6': 'C',
  '2.5.4.7': 'L',
  '2.5.4.8': 'ST',
  '2.5.4.9': 'STREET',
  '2.5.4.10': 'O',
  '2.5.4.11': 'OU',
  '0.9.2342.19200300.100.1.1': 'UID',
  '0.9.2342.19200300.100.1.25': 'DC',
}

/**
 * By the tags of UTF8String, PrintableString, T61String, IA5String and BMPString. Older builds of Java read them all as
 * UTF-8, which can give two subjects one name.
 */
const ENCODINGS: Record<number, BufferEncoding> = {
  12: 'utf8',
  19: 'latin1',
  20: 'latin1',
  22: 'latin1',
  30: 'utf16le',
}
const VERSION_TAG = 0xa0

function attributeText(attribute: DerValue): string {
  const [oid, value] = oidAndValue(attribute) as [string, DerValue]
  if (!(oid in KEYWORDS && value.tag in ENCODINGS)) return `${KEYWORDS[oid] ?? oid}=#${value.encoded.toString('hex')}`
  // Not `TextDecoder`, whose latin1 is Windows-1252 in some releases of Node.
  const encoding = ENCODINGS[value.tag]
  const escaped = (encoding === 'utf16le' ? Buffer.from(value.content).swap16() : value.content)
    .toString(encoding)
    .replace(/[,=+<>#;"\\]/g, '\\$&')
    .replaceAll('\0', '\\00')
    .replace(/^[ \r]+|(?<![ \r])[ \r]+$/g, (blanks) => blanks.replace(/[ \r]/g, '\\$&'))
  return `${KEYWORDS[oid]}=${escaped}`
}

/** In the form of RFC 2253, such as `CN=alice,O=Example`. */
export function subjectOf(certificate: Buffer): string {
  const [signed] = items(readDer(certificate))
  // After the optional version come the serial number, the algorithm, the issuer and the validity.
  const subject = items(signed).filter(({ tag }) => tag !== VERSION_TAG)[4]
  return items(subject)
    .map((attributes) => items(attributes).map(attributeText).join('+'))
    .reverse()
    .join(',')
}
