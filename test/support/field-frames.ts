// Bytes as other people's software writes them.

import { encodeBatch } from 'kafka-wire'
import { gzipSync } from 'node:zlib'
import { framed, hex, utf8, viewOf } from './bytes.js'

/** The null list of topics takes four bytes. */
export function allTopicsOfLibrdkafka(version, allowsCreation = true) {
  const header = `0003 00${hex([version])} 00000003 0007 ${hex(utf8('rdkafka'))} 00`
  return framed(`${header} 00000000 0${Number(allowsCreation)} ${version <= 10 ? '0000' : '00'} 00`)
}

/** Before 1.4, the first request of each connection has an empty list where its version has no fields. */
export const apiVersionsOfOldLibrdkafka = (spare = '00000000') =>
  framed(`0012 0000 00000001 0007 ${hex(utf8('rdkafka'))} ${spare}`)

/** Each `#` after the frame's size becomes the `é` of Latin-1. */
export const withLatin1 = (frame) => frame.map((byte, at) => (at >= 4 && byte === 0x23 ? 0xe9 : byte))

/** A gzip message of magic 0 or 1 around any bytes. */
export function legacyWrapper(magic, offset, content) {
  const wrapper = encodeBatch([{}], { magic, compression: { name: 'gzip', compress: () => gzipSync(content) } })
  viewOf(wrapper).setBigInt64(0, BigInt(offset))
  return wrapper
}
