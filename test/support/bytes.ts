export const hex = (bytes) => Buffer.from(bytes).toString('hex')
export const fromHex = (text) => new Uint8Array(Buffer.from(text.replaceAll(/\s/g, ''), 'hex'))
export const fromBase64 = (text) => new Uint8Array(Buffer.from(text, 'base64'))
export const utf8 = (text) => new TextEncoder().encode(text)
export const text = (bytes) => (bytes === null ? null : Buffer.from(bytes).toString())
export const joined = (...parts) => new Uint8Array(Buffer.concat(parts))
export const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length)

/** The bytes with their size before them. */
export function framed(hexText) {
  const frame = fromHex(`00000000${hexText}`)
  viewOf(frame).setInt32(0, frame.length - 4)
  return frame
}

export const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index)
export const versionsOf = (api) => range(api.minVersion, api.maxVersion)
