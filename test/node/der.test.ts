// Real certificates and key stores are read in `test/server/tls.real.ts` and `test/config/stores.real.ts`.

import t from 'tap'
import { items, octets, oid, oidAndValue, positiveInteger, readDer } from '../../src/node/der.js'

const read = (hex) => readDer(Buffer.from(hex.replaceAll(' ', ''), 'hex'))

t.test('DER and BER give the same values', async (t) => {
  for (const hex of [
    '3009 0603550403 04026162',
    '308109 0603550403 04026162 ffff',
    '3080 0603550403 2480 040161 040162 0000 0000',
  ]) {
    const [id, value] = oidAndValue(read(hex))
    t.strictSame([id, String(octets(value))], ['2.5.4.3', 'ab'], hex)
  }
  t.equal(oid(read('0609 2a864886f70d010701')), '1.2.840.113549.1.7.1')
  t.equal(oid(read('0603 883703')), '2.999.3')
  t.equal(positiveInteger(read('0203 011170')), 70_000)
})

t.test('damage is a RangeError, and costs little', async (t) => {
  const cases = {
    'no length': () => read('30'),
    'cut short': () => read('3003 0201'),
    'a cut length': () => read('3082 01'),
    'an item that is longer than its list': () => items(read('3002 0201 05')),
    'no end marker': () => read('3080 020105'),
    'a primitive with no length': () => read('0480 0000'),
    'items of a primitive': () => items(read('0400')),
    'an empty OID': () => oid(read('0600')),
    'an OID of another type': () => oid(read('040155')),
    'a long OID': () => oid(read(`06821001 ${'81'.repeat(4096)}01`)),
    'no iterations': () => positiveInteger(read('020100')),
    'deep nesting': () => read('3080'.repeat(40) + '0000'.repeat(40)),
    'too many items': () => items(read(`3080 ${'0500'.repeat(100_001)} 0000`)),
  }
  for (const [name, run] of Object.entries(cases)) t.throws(run, { name: 'RangeError' }, name)
})
