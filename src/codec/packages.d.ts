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
