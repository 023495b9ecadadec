import { dataViewOf } from './bytes.js'
import { show } from './describe.js'
import { invalidValue } from './errors.js'

/** The uuid that stands for none. */
export const ZERO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA'

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_'
const HEX_FORM = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i

const digitValues = /* @__PURE__ */ Int8Array.from({ length: 128 }, (_, code) =>
  DIGITS.indexOf(String.fromCharCode(code)),
)
const digitCodes = /* @__PURE__ */ Uint8Array.from(DIGITS, (digit) => digit.charCodeAt(0))
const charCodes = /* @__PURE__ */ Array.from({ length: 22 }, () => 0)

/** A topic's id is checked several times on its way, and then written, so the last one is kept with its bytes. */
let lastUuid = ZERO_UUID
const uuidBytes = /* @__PURE__ */ new Uint8Array(16)
export const LAST_UUID = /* @__PURE__ */ dataViewOf(uuidBytes)

export function uuidAt(bytes: Uint8Array, at: number): string {
  for (let digit = 0; digit < 20; digit += 4, at += 3) {
    const bits = (bytes[at] << 16) | (bytes[at + 1] << 8) | bytes[at + 2]
    charCodes[digit] = digitCodes[bits >> 18]
    charCodes[digit + 1] = digitCodes[(bits >> 12) & 63]
    charCodes[digit + 2] = digitCodes[(bits >> 6) & 63]
    charCodes[digit + 3] = digitCodes[bits & 63]
  }
  charCodes[20] = digitCodes[bytes[at] >> 2]
  charCodes[21] = digitCodes[(bytes[at] & 3) << 4]
  return String.fromCharCode.apply(undefined, charCodes)
}

/** Negative for what is not a digit. */
function digitAt(text: string, index: number): number {
  return digitValues[text.charCodeAt(index)] ?? -1
}

/** Whether it is one in the base64 form. Its bytes are then in `LAST_UUID`. */
export function isUuid(value: unknown): value is string {
  if (typeof value !== 'string' || value.length !== 22) return false
  if (value === lastUuid) return true
  const isValid = parse(value, uuidBytes)
  lastUuid = isValid ? value : ''
  return isValid
}

function parse(uuid: string, bytes: Uint8Array): boolean {
  let at = 0
  let seen = 0
  for (let digit = 0; digit < 20; digit += 4, at += 3) {
    const bits =
      (digitAt(uuid, digit) << 18) |
      (digitAt(uuid, digit + 1) << 12) |
      (digitAt(uuid, digit + 2) << 6) |
      digitAt(uuid, digit + 3)
    bytes[at] = bits >> 16
    bytes[at + 1] = bits >> 8
    bytes[at + 2] = bits
    seen |= bits
  }
  const last = (digitAt(uuid, 20) << 6) | digitAt(uuid, 21)
  bytes[at] = last >> 4
  // 22 digits hold 132 bits, so the last digit's low four bits must be zero.
  return (seen | last) >= 0 && (last & 15) === 0
}

export function bytesOfUuid(path: string, value: unknown): Uint8Array {
  const bytes = new Uint8Array(16)
  parse(checkUuid(path, value), bytes)
  return bytes
}

export function checkUuid(path: string, value: unknown): string {
  return value === ZERO_UUID ? value : checkOtherUuid(path, value)
}

function checkOtherUuid(path: string, value: unknown): string {
  if (isUuid(value)) return value
  if (typeof value === 'string' && HEX_FORM.test(value))
    return uuidAt(
      Uint8Array.from(value.match(/[^-]{2}/g)!, (pair) => parseInt(pair, 16)),
      0,
    )
  throw invalidValue(path, `${show(value)} is not a uuid: give 22 base64url characters, or the dashed hex form`)
}
