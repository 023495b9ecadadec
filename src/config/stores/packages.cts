// What `#stores` is: node-forge, for the two old algorithms that Node lacks. It is loaded at its first use.

/* eslint-disable @typescript-eslint/no-require-imports */

/** node-forge keeps bytes in Latin-1 strings. */
interface ByteBuffer {
  getBytes(): string
}

interface Digest {
  digestLength: number
  blockLength: number
  start(): void
  update(bytes: string): void
  digest(): ByteBuffer
}

interface Forge {
  pkcs12: {
    generateKey(
      password: string | null,
      salt: ByteBuffer,
      id: number,
      count: number,
      size: number,
      md: Digest,
    ): ByteBuffer
  }
  rc2: {
    createDecryptionCipher(
      key: string,
      bits: number,
    ): { start(iv: string): void; update(input: ByteBuffer): void; finish(): boolean; output: ByteBuffer }
  }
  util: { createBuffer(bytes: string): ByteBuffer }
}

export = { forge: (): Forge => require('node-forge') }
