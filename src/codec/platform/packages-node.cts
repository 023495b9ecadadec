// What `#packages` is on Node. Loading these would add a fifth to the time of importing this package, so each waits for
// its first use. Only CommonJS can wait without a promise in a way that bundlers still follow.

/* eslint-disable @typescript-eslint/no-require-imports */

let snappyjs: { compress(bytes: Uint8Array): Uint8Array } | undefined
let bufferCrc32: { unsigned(bytes: Buffer): number } | undefined

export = {
  snappyjs: (): NonNullable<typeof snappyjs> => (snappyjs ??= require('snappyjs')),
  bufferCrc32: (): NonNullable<typeof bufferCrc32> => (bufferCrc32 ??= require('buffer-crc32')),
}
