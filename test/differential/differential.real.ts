// A few generated scripts of each area. `npm run compare` runs more.

import { readFileSync } from 'node:fs'
import { ErrorCode } from 'kafka-wire'
import { ApiVersions, ListOffsets, Metadata, apis } from 'kafka-wire/schemas'
import t from 'tap'
import { range } from '../support/bytes.js'
import { driverOf, startMock } from '../support/mock.js'
import { needsKafka } from '../support/real.js'
import { AREAS } from './areas.js'
import { startJudge } from './judge.js'
import { compareMalformed } from './malformed.js'
import { OVERLOOKED } from './overlooked.js'
import { runScript, scriptOf } from './script.js'
import { confirm, describe, shrink } from './shrink.js'

function recode(entries, from, to) {
  for (const entry of entries) if (entry.errorCode === from) entry.errorCode = to
}

/** Faults that the mock could have, each as a change to its answers. */
const FAULTS = {
  'any software name is taken': [ApiVersions, (body) => recode([body], ErrorCode.INVALID_REQUEST, ErrorCode.NONE)],
  'a topic that is named twice comes twice': [
    Metadata,
    (body, { topics }) => topics?.length > body.topics.length && body.topics.push(body.topics[0]),
  ],
  'a topic id is looked up below v12': [
    Metadata,
    ({ topics }) => recode(topics, ErrorCode.INVALID_REQUEST, ErrorCode.UNKNOWN_TOPIC_ID),
  ],
  'a partition may be named twice': [
    ListOffsets,
    ({ topics }) => topics.map(({ partitions }) => recode(partitions, ErrorCode.INVALID_REQUEST, ErrorCode.NONE)),
  ],
  'a special time is taken before its version': [
    ListOffsets,
    ({ topics }) => topics.map(({ partitions }) => recode(partitions, ErrorCode.UNSUPPORTED_VERSION, ErrorCode.NONE)),
  ],
}

t.test('each API that the mock serves has a move, and the manual lists what is overlooked', async (t) => {
  const { versions } = await driverOf(t, await startMock(t))
  const moved = new Set(Object.values(AREAS).flatMap(({ moves }) => moves.map(({ api }) => api)))
  t.strictSame(
    apis.filter((api) => versions.range(api) && !moved.has(api)).map(({ name }) => name),
    ['SaslHandshake', 'SaslAuthenticate'],
  )
  const [, listed] = /^## Differences from Kafka\n.*?((?:^- [^\n]*\n)+)/ms.exec(readFileSync('docs/mock.md', 'utf8'))
  t.strictSame(listed.trim().split('\n').sort(), OVERLOOKED.flatMap(({ text }) => (text ? `- ${text}` : [])).sort())
})

t.test('Kafka judges the mock', needsKafka, async (t) => {
  const { cluster, judge } = await startJudge()
  t.teardown(() => cluster.stop())

  for (const [name, area] of Object.entries(AREAS)) {
    for (const seed of [1, 2]) {
      const result = await runScript(judge, area, scriptOf(area, seed, 60))
      const found = result.difference && (await confirm(judge, area, result))
      t.equal(found ? describe(await shrink(judge, area, found)) : '', '', `${name}: ${result.sent.length} requests`)
    }
  }

  for (const [title, [api, spoil]] of Object.entries(FAULTS)) {
    const area = { moves: AREAS.mixed.moves.filter((move) => move.api === api) }
    const prepareMock = (mock) =>
      mock.intercept(api, async (request, next) => {
        const body = await next()
        spoil(body, request.body)
        return body
      })
    let found
    for (const seed of range(1, 10))
      if (!found?.difference) found = await runScript(judge, area, scriptOf(area, seed, 60), { prepareMock })
    t.equal(found.difference?.api, api, `it finds that ${title}`)
    if (api === ApiVersions)
      t.equal((await shrink(judge, area, found, { prepareMock })).sent.length, 1, 'and shrinks that')
  }

  const { closed, answered, differences } = await compareMalformed(judge)
  t.strictSame(differences, [], 'the mock treats malformed requests as Kafka does')
  t.ok(closed > 500 && answered > 200, `Kafka closed for ${closed} of them, and answered ${answered}`)
})
