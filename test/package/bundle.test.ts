import { runInNewContext } from 'node:vm'
import { rolldown } from 'rolldown'
import t from 'tap'

async function browserBundle(source) {
  const entry = `${process.cwd()}/entry.js`
  const plugin = {
    name: 'entry',
    resolveId: (id) => (id === entry ? id : null),
    load: (id) => (id === entry ? source : null),
  }
  const bundle = await rolldown({ input: entry, platform: 'browser', plugins: [plugin] })
  return (await bundle.generate({ format: 'iife', minify: true })).output[0].code
}

/** Runs with nothing of Node's, and with eval forbidden. */
function resultOf(code, more = {}) {
  const globals = { TextEncoder, TextDecoder, ...more }
  runInNewContext(code, globals, { contextCodeGeneration: { strings: false, wasm: false } })
  return globals.result
}

t.test('a bundle keeps only what is used', async (t) => {
  const code = await browserBundle(`
    import { encode } from 'kafka-wire'
    import * as req from 'kafka-wire/req'
    globalThis.result = encode('c', 1, req.fetch(12, 'orders', 0, 42n)).length`)
  t.equal(resultOf(code), 87)
  t.notMatch(code, /MetadataRequest|NOT_LEADER_OR_FOLLOWER|snappy/i)
})

t.test('the root runs without Node', async (t) => {
  const code = await browserBundle(`
    import { decodeBatches, encodeBatch } from 'kafka-wire'
    const roundTrip = (compression) => decodeBatches(encodeBatch([{ value: 'é'.repeat(99) }], { compression, magic: 1 }))
    globalThis.result = ['gzip', 'snappy', 'lz4'].map((name) => roundTrip(name).batches[0].records[0].value.length).join()`)
  t.equal(resultOf(code), '198,198,198')
})

t.test('SCRAM needs only WebCrypto, and a bundle keeps only the mechanism that is used', async (t) => {
  const code = await browserBundle(`
    import { Connection, scramSha256 } from 'kafka-wire/conn'
    const sasl = scramSha256({ username: 'a', password: 'b' })
    new Connection({ sasl }).start(0)
    const text = ({ bytes }) => new TextDecoder().decode(bytes)
    globalThis.result = sasl.start().then((step) => step.next(new TextEncoder().encode(text(step).slice(7) + ',s=AAAA,i=4096'))).then(text)`)
  t.match(await resultOf(code, { crypto, btoa, atob }), /^c=biws,r=.{32},p=.{44}$/)
  t.notMatch(code, /OAUTHBEARER|MetadataRequest/)
})
