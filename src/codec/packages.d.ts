// Types for the packages that bring none.

declare module 'snappyjs' {
  const snappyjs: {
    compress(bytes: Uint8Array): Uint8Array
  }
  export default snappyjs
}

declare module 'zstd-codec' {
  export interface Streaming {
    compressChunks(chunks: Iterable<Uint8Array>, sizeHint: number, level: number): Uint8Array | null
  }
  const zstdCodec: { ZstdCodec: { run(ready: (zstd: { Streaming: new () => Streaming }) => void): void } }
  export default zstdCodec
}

// Its own types are those of its CommonJS build, and hide the default export.
declare module 'buffer-crc32' {
  const crc32: { unsigned(bytes: Buffer): number }
  export default crc32
}
