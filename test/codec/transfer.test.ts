import { encode, encodeBatch, make, req } from 'kafka-wire'
import { errorResponse } from 'kafka-wire/inspect'
import { SaslAuthenticate } from 'kafka-wire/schemas'
import t from 'tap'
import { refusesValue } from '../support/errors.js'

const transfer = (bytes) => (structuredClone(bytes, { transfer: [bytes.buffer] }), bytes)

t.test('the transfer of a default leaves other bodies alone', async (t) => {
  const emptyRecords = () => errorResponse(req.fetch(12, 'a', 0, 0), 6).responses[0].partitions[0].records
  const defaults = [() => make(SaslAuthenticate, 2, {}).body.authBytes, emptyRecords]
  for (const defaulted of defaults) {
    transfer(defaulted())
    t.strictSame([...defaulted()], [])
  }
})

t.test('a value whose buffer was transferred is refused', async (t) => {
  const gone = transfer(Uint8Array.of(1, 2))
  refusesValue(t, () => make(SaslAuthenticate, 2, { authBytes: gone }), 'authBytes', /detached/)
  refusesValue(t, () => encodeBatch([{}, { value: gone }]), 'records[1].value', /detached/)
  refusesValue(t, () => encodeBatch([{ headers: { h: gone } }]), 'records[0].headers.h', /detached/)
  const request = req.saslAuthenticate(2, Uint8Array.of(1))
  transfer(request.body.authBytes)
  refusesValue(t, () => encode('c', 1, request), 'authBytes', /detached/)
})
