// What a page must not hold, in any form.

import t from 'tap'
import { encodeBatch, req } from '../../src/index.js'
import * as schemas from '../../src/schemas/index.js'
import { loadZstd } from '../../src/codec/compression/zstd-loader.js'
import { lookUp } from '../support/captures.js'
import { captureOfFrames, fieldsIn, framesOf, pageOf } from '../support/timeline.js'

t.jobs = 2

// No other byte of these frames is a Q or a Z, so any three bytes of either show.
const RECORD = 'Q'.repeat(90)
const SECRET = 'Z'.repeat(40)
const RECORDS = [1, 2].map(() => ({ key: RECORD, value: RECORD }))
const WITH_HEADERS = RECORDS.map((record) => ({ ...record, headers: [{ key: RECORD, value: RECORD }] }))

const asking = (name, version, body) => ({ api: schemas[name], version, body })
const hexOf = (bytes) => Buffer.from(bytes).toString('hex')
const allFields = (page) => page.exchanges.map((_, index) => Object.values(page.framesOf(index)).flatMap(fieldsIn))
const allHex = (page) => allFields(page).map((fields) => fields.map(({ hex }) => hex).join(''))

function leaks(page, letter) {
  const three = letter.repeat(3)
  const asNumber = `${Buffer.from(letter.repeat(4)).readInt32BE()}`
  const inText = page.text.split('\n').filter((line) => line.includes(three) || line.includes(asNumber))
  const inBytes = allHex(page).filter((hex) => Buffer.from(hex, 'hex').includes(three))
  return [...inText, ...inBytes].slice(0, 2).map((leak) => leak.slice(0, 2000))
}

const produce = (version, records) =>
  framesOf(
    asking('Produce', version, {
      acks: 1,
      topicData: [{ name: 'a', partitionData: [0, 1].map((index) => ({ index, records })) }],
    }),
    {},
  )
const fetch = (version, records) =>
  framesOf(req.fetch(version, 'a', 0, 0n), {
    responses: [
      {
        topic: 'a',
        partitions: [0, 1].map((partitionIndex) => ({ partitionIndex, abortedTransactions: [], records })),
      },
    ],
  })
const secret = Buffer.from(SECRET)
const config = { resourceType: 4, resourceName: '1', configs: [{ name: 'ssl.key.password', value: SECRET }] }
const SECRETS = [
  framesOf(asking('SaslAuthenticate', 1, { authBytes: secret }), { authBytes: secret }),
  framesOf(asking('SaslAuthenticate', 2, { authBytes: secret }), { errorCode: 58, errorMessage: `not ${SECRET}` }),
  framesOf(asking('IncrementalAlterConfigs', 1, { resources: [config] }), {
    responses: [{ errorCode: 40, errorMessage: `Invalid value ${SECRET}` }],
  }),
  framesOf(asking('DescribeConfigs', 4, {}), {
    results: [{ configs: [{ name: 'x', value: SECRET, isSensitive: true }] }],
  }),
  framesOf(asking('AlterUserScramCredentials', 0, { upsertions: [{ salt: secret, saltedPassword: secret }] }), {}),
  framesOf(asking('CreateDelegationToken', 3, {}), { hmac: secret }),
  framesOf(asking('Envelope', 0, { requestData: secret }), { responseData: secret }),
]

/** Each byte before and among the first records in turn is made larger and smaller, and the frame's size stays right. */
function spoiled(pairs, side) {
  return pairs.flatMap((pair) =>
    [...pair[side].keys()].slice(8, 140).flatMap((at) =>
      [1, 20, 100, -1, -60].map((change) => {
        const frame = Uint8Array.from(pair[side])
        frame[at] += change
        return pair.with(side, frame)
      }),
    ),
  )
}
const opening = (flow, time) => lookUp(flow, 1, time)

t.test('records are in a page only with --records, in any format and codec', async (t) => {
  const codecs = ['none', 'gzip', 'snappy', 'lz4']
  const batches = [
    ...[...codecs, await loadZstd()].map((compression) => encodeBatch(WITH_HEADERS, { compression })),
    ...[0, 1].flatMap((magic) => codecs.map((compression) => encodeBatch(RECORDS, { magic, compression }))),
  ]
  const topicId = 'q83vEjRWeJCrze8SNFZ4kA'
  const capture = captureOfFrames(
    batches.flatMap((records) => [
      produce(9, records),
      fetch(12, Buffer.concat([records, records.subarray(0, -1)])),
      framesOf(asking('ShareFetch', 1, {}), { responses: [{ topicId, partitions: [{ records }] }] }),
    ]),
  )
  const [page, full] = await Promise.all([pageOf(t, capture), pageOf(t, capture, '--records')])
  t.equal(page.exchanges.length, batches.length * 3)
  t.strictSame(leaks(page, 'Q'), [])
  const hex = allHex(page).join()
  const isInPage = (bytes) => hex.includes(hexOf(bytes))
  t.strictSame(
    batches.filter((batch) => isInPage(batch.subarray(-12, -4))),
    [],
    'nor are compressed bytes',
  )
  t.strictSame(
    batches.slice(0, 5).filter((batch) => isInPage(batch.subarray(17, 21))),
    [],
    'nor checksums',
  )
  t.match(
    allFields(page)[0].find(({ path }) => path.endsWith('records[0].recordCount')),
    { hex: '00000002', text: '2' },
  )
  t.ok(
    allFields(full).every((fields) =>
      fields.some(({ path, text }) => path.endsWith('].value') && text === `"${RECORD}"`),
    ),
  )
})

t.test('no wrong byte in a frame brings records into a page', async (t) => {
  const batches = [encodeBatch(WITH_HEADERS), encodeBatch(RECORDS, { magic: 1 })]
  // After a batch whose length is too small, a record's bytes may pass for the next batch.
  const lookalike = Buffer.from(RECORD).fill(2, 16, 17)
  lookalike.writeInt32BE(RECORD.length - 12, 8)
  const pairs = [
    produce(9, Buffer.concat([batches[0], lookalike])),
    ...spoiled([produce(7, batches[0]), produce(9, batches[0]), produce(3, batches[1])], 0),
    ...spoiled([fetch(11, batches[0]), fetch(12, batches[0])], 1),
  ]
  for (const snapLength of [undefined, 400]) {
    const page = await pageOf(t, captureOfFrames(pairs, { opening, snapLength }))
    t.ok(page.exchanges.length > pairs.length * 1.9)
    t.strictSame(leaks(page, 'Q'), [], `with a snap length of ${snapLength}`)
  }
})

t.test('a Fetch response that is paired with another request shows no records', async (t) => {
  const [, response] = fetch(11, encodeBatch(WITH_HEADERS))
  const requests = Object.values(schemas)
    .filter((api) => api?.request && api.key !== schemas.Fetch.key)
    .flatMap((api) => [api.minVersion, api.maxVersion].map((version) => ({ api, version, body: {} })))
  const page = await pageOf(
    t,
    captureOfFrames(
      requests.map((request) => [framesOf(request)[0], response]),
      { opening },
    ),
  )
  t.ok(page.exchanges.length > 300)
  t.strictSame(leaks(page, 'Q'), [])
})

t.test('secrets are hidden, with --records too', async (t) => {
  const metadata = framesOf(req.metadata(8, ['a']), {})
  // A size that is too large takes in the login that follows.
  const swallowing = Buffer.concat([metadata[0], SECRETS[0][0]])
  swallowing.writeInt32BE(swallowing.length - 4)
  const unknown = Buffer.from(SECRETS[0][0]).fill(99, 5, 6)
  const pairs = [...SECRETS, [swallowing, metadata[1]], [unknown]]
  for (const snapLength of [undefined, 110]) {
    const page = await pageOf(t, captureOfFrames(pairs, { opening, snapLength }), '--records')
    t.equal(page.exchanges.length, pairs.length * 2)
    t.strictSame(leaks(page, 'Z'), [], `with a snap length of ${snapLength}`)
    if (!snapLength)
      t.match(
        allFields(page)[1].find(({ path }) => path === 'authBytes'),
        { length: 44, text: '[hidden]' },
      )
  }
})

t.test('no wrong byte in a login brings its secret into a page', async (t) => {
  const pairs = spoiled(
    SECRETS.slice(0, 2).map(([request]) => [request]),
    0,
  )
  const page = await pageOf(t, captureOfFrames(pairs, { opening }), '--records')
  t.ok(page.exchanges.length > pairs.length * 1.9)
  t.strictSame(leaks(page, 'Z'), [])
})
