import { show } from './describe.js'
import { invalidValue } from './errors.js'

/** The uuid that stands for none. */
export const ZERO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA'

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_'
// 22 digits hold 132 bits, so the last digit's low four bits must be zero.
const BASE64_FORM = /^[\w-]{21}[AQgw]$/
const HEX_FORM = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i

const digitValues = /* @__PURE__ */ Uint8Array.from({ length: 128 }, (_, code) =>
  DIGITS.indexOf(String.fromCharCode(code)),
)
const digitCodes = /* @__PURE__ */ Uint8Array.from(DIGITS, (digit) => digit.charCodeAt(0))
const charCodes = /* @__PURE__ */ Array.from({ length: 22 }, () => 0)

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

/** `uuid` must have passed `checkUuid`. */
export function putUuid(bytes: Uint8Array, at: number, uuid: string): void {
  let bits = 0
  let held = 0
  for (let digit = 0; digit < 22; digit++) {
    bits = (bits << 6) | digitValues[uuid.charCodeAt(digit)]
    held += 6
    if (held >= 8) bytes[at++] = bits >> (held -= 8)
  }
}

export function checkUuid(path: string, value: unknown): string {
  return value === ZERO_UUID ? value : checkOtherUuid(path, value)
}

function checkOtherUuid(path: string, value: unknown): string {
  if (typeof value === 'string') {
    if (BASE64_FORM.test(value)) return value
    if (HEX_FORM.test(value)) {
      const bytes = Uint8Array.from(value.match(/[^-]{2}/g)!, (pair) => parseInt(pair, 16))
      return uuidAt(bytes, 0)
    }
  }
  throw invalidValue(path, `${show(value)} is not a uuid: give 22 base64url characters, or the dashed hex form`)
}
