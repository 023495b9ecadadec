/**
 * Runs synchronous work on secrets with Node's Buffer pool turned off. Small Buffers otherwise share their memory, so a
 * clone or a dump of any other would carry the secret. `node:fs` and `node:crypto` take from the pool too.
 */
export function outsidePool<Value>(work: () => Value): Value {
  const { poolSize } = Buffer
  Buffer.poolSize = 0
  try {
    return work()
  } finally {
    Buffer.poolSize = poolSize
  }
}
