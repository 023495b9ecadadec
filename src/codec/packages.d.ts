// Types for the packages that bring none.

declare module 'snappyjs' {
  const snappyjs: {
    compress(bytes: Uint8Array): Uint8Array
  }
  export default snappyjs
}

declare module 'zstd-codec' {
  interface Streaming {
    compressChunks(chunks: Iterable<Uint8Array>, sizeHint: number, level: number): Uint8Array | null
  }
  export interface Zstd {
    Simple: new () => { compress(bytes: Uint8Array, level: number): Uint8Array | null }
    Streaming: new () => Streaming
  }
  const zstdCodec: { ZstdCodec: { run(ready: (zstd: Zstd) => void): void } }
  export default zstdCodec
}
