// The part of the runtime's module that the example uses.

declare module 'cloudflare:sockets' {
  export function connect(address: string): {
    readable: ReadableStream<Uint8Array>
    writable: WritableStream<Uint8Array>
  }
}
