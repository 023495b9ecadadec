import { dataViewOf } from '../bytes.js'
import { crcByTables, crcTables } from './crc-tables.js'
import { startWasmCrc32c, type CrcOfRange } from './crc32c-simd.js'

const CASTAGNOLI = 0x82f63b78
/** A shorter input is not worth the copy into WebAssembly's memory. */
const MIN_WASM_BYTES = 128

let tables: Int32Array | undefined
let ofLongInput: CrcOfRange | undefined

function loadTables(): Int32Array {
  return (tables ??= crcTables(CASTAGNOLI, 16))
}

/** The checksum of magic 2 batches. WebAssembly starts at the first long input, if the runtime allows it. */
export function crc32c(bytes: Uint8Array): number {
  return crc32cOfRange(bytes, 0, bytes.length)
}

export function crc32cOfRange(bytes: Uint8Array, start: number, end: number): number {
  if (end - start < MIN_WASM_BYTES) return crcByTables(loadTables(), bytes, start, end, undefined)
  return (ofLongInput ??= startWasmCrc32c(loadTables()) ?? withoutWasm)(bytes, start, end)
}

const withoutWasm: CrcOfRange = (bytes, start, end) => crcByTables(loadTables(), bytes, start, end, dataViewOf(bytes))
