// Every payload starts with an int16: its version, or in a key the kind of record.

import type { ReadSettings } from '../codec/decode-options.js'
import { within } from '../codec/errors.js'
import { TO_SEND } from '../codec/filler.js'
import { stepsOf, type MessageCodec } from '../codec/message.js'
import { Reader } from '../codec/reader.js'
import { checkBytes } from '../codec/values.js'

export function encodePrefixed<Init>(
  prefix: number,
  codec: MessageCodec<object, Init>,
  init: Init,
  version: number,
): Uint8Array<ArrayBuffer> {
  const message = stepsOf(codec)
  const writer = message.openWriter(version, TO_SEND)
  return message.write(writer, writer.int16(0, prefix), init).takeBytes()
}

/** The prefix, and a reader positioned after it. */
export function openPrefixed(
  subject: string,
  bytes: Uint8Array,
  settings: ReadSettings,
): { prefix: number; reader: Reader } {
  try {
    const reader = new Reader(checkBytes('', bytes), 0, settings)
    return { prefix: reader.int16('version'), reader }
  } catch (error) {
    throw within(error, '', subject)
  }
}
