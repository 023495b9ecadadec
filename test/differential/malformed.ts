// Kafka and the mock get the same cases of `malformed`, and each must close where the other does. A Produce must get the
// same errors too. Those of other APIs depend on how soon Kafka applies what came before, and the scripts compare them.

import { decodeResponse, encode, make, req, rsp } from 'kafka-wire'
import { malformed } from 'kafka-wire/inspect'
import { JoinGroup, Produce, SaslAuthenticate, SaslHandshake, fieldsOf } from 'kafka-wire/schemas'
import { MockCluster, sample } from 'kafka-wire/testing'
import { fitToVersion } from '../../src/inspect/fields.js'
import { Random } from '../support/random.js'
import { RawPeer, chosenOf, pairsToSend } from '../support/raw-peer.js'
import { FORMATS } from '../support/records.js'
import { batchIn } from '../support/sound-frames.js'
import { AREAS, mockOptionsOf } from './areas.js'
import { PASSWORD, Side, afterMetadata } from './side.js'
import { newPrefix } from './world.js'

const SHARE = 0.3
const frameOf = (request) => encode('malformed', 1, request)
const LOGIN = [
  make(SaslHandshake, 1, { mechanism: 'PLAIN' }),
  make(SaslAuthenticate, 1, { authBytes: Buffer.from(`\0admin\0${PASSWORD}`) }),
]
const MOVES = Object.values(AREAS).flatMap(({ moves }) => moves)

/** Each has a function that gives a sound body for a side's world. */
function bodiesOf({ api, version }) {
  const step = LOGIN.find((request) => request.api === api)
  if (step) return [{ bodyFor: () => step.body }]
  if (api === Produce) {
    // Kafka 4 advertises the versions below 3, and refuses them.
    if (version < 3) return []
    // Of the formats, only whether zstd is allowed depends on the version.
    const formats = version === api.maxVersion ? FORMATS : [{ magic: 2, compression: version % 2 ? 'none' : 'zstd' }]
    return formats.map((format) => ({
      format,
      bodyFor(world) {
        const { name, id } = world.topics.get(world.name('a'))
        const partitionData = [{ index: 0, records: batchIn(format) }]
        return { acks: 1, timeoutMs: 30_000, topicData: [{ name, topicId: id, partitionData }] }
      },
    }))
  }
  const move = MOVES.find((move) => move.api === api)
  const bodyFor = (world) => {
    // A move may have nothing to ask yet.
    const body = move.body(new Random(version), world, version) ?? sample(api.request, version, version)
    // With a legal timeout, each join would wait for the members before it.
    return api === JoinGroup ? { ...body, sessionTimeoutMs: 1 } : body
  }
  return [{ bodyFor }]
}

function textOf(request, outcome) {
  if (typeof outcome === 'string') return outcome
  const errors = rsp.errors(request, decodeResponse(request, outcome).body).map(({ error }) => error.errorName)
  return request.api === Produce ? errors.join() || 'stored' : 'answered'
}

/** The manual lists these, by an entry in `moves/data.ts`. */
function isOverlooked({ name, kind }, format, kafka, mock) {
  if (format === undefined || mock !== 'INVALID_RECORD') return false
  if (kafka === 'UNKNOWN_SERVER_ERROR') return name.includes('.records')
  // To check a compressed batch, Kafka skips through its records, and uses none of their lengths.
  const isInRecords = /records\[0\]\.records\[/.test(name) || kind === 'trailing'
  return kafka === 'stored' && format.compression !== 'none' && isInRecords
}

async function openSides(judge, mockAddress) {
  const prefix = newPrefix()
  const sides = [judge.saslAddress, mockAddress].map((address) => new Side(address, prefix, true))
  const wanted = Object.entries({ a: 2, b: 1 }).map(([name, numPartitions]) => ({ name: prefix + name, numPartitions }))
  for (const side of sides) {
    for (const { name, topicId, numPartitions } of (await side.ok(req.createTopics(7, wanted))).topics)
      side.world.topics.set(name, { name, id: topicId, partitions: numPartitions })
  }
  await afterMetadata(Object.assign(sides[0], { marker: judge.marker }))
  await sides[0].ok(req.listOffsets(7, wanted[0].name, 0, 'latest'))
  return sides
}

async function compare(sides, pair, result) {
  const { api, version } = pair
  const loginStep = LOGIN.findIndex((request) => request.api === api)
  const isLogin = loginStep >= 0
  const opening = LOGIN.slice(0, isLogin ? loginStep : undefined).map(frameOf)
  const peers = sides.map(({ address }) => new RawPeer(address, opening))
  for (const { bodyFor, format } of bodiesOf(pair)) {
    const requests = sides.map(({ world }) =>
      make(api, version, fitToVersion(fieldsOf(api.request), version, bodyFor(world))),
    )
    // The two frames differ only in their topic ids, so they have the same cases.
    const cases = requests.map((request) => [...malformed(frameOf(request))])
    for (const [index, each] of chosenOf(SHARE, cases[0].entries())) {
      // The records are then null, and Kafka fails inside and never answers.
      if (each.name.endsWith('.records.(length): negative')) continue
      // During a login, a second request would close the connection. One case needs its first byte.
      const options = {
        isLast: isLogin || each.path === 'size',
        sendsMarker: !isLogin || each.name === 'size: one too high',
      }
      const outcomes = await Promise.all(peers.map((peer, side) => peer.send(cases[side][index].frame, options)))
      const [kafka, mock] = outcomes.map((outcome, side) => textOf(requests[side], outcome))
      result[kafka === 'closed' ? 'closed' : 'answered']++
      if (kafka === mock || isOverlooked(each, format, kafka, mock)) continue
      const batch = format ? ` (magic ${format.magic}, ${format.compression})` : ''
      result.differences.push(`${api.name} v${version}${batch}, ${each.name}: ${kafka} by Kafka, ${mock} by the mock`)
    }
  }
  for (const peer of peers) peer.close()
}

/** What these requests do to Kafka is not undone, so nothing should use it afterwards. */
export async function compareMalformed(judge) {
  const result = { closed: 0, answered: 0, differences: [] }
  const options = { versions: judge.versions, sasl: { users: { admin: PASSWORD } } }
  const cluster = await MockCluster.start({
    ...options,
    ...mockOptionsOf(Object.values(AREAS).find(({ users }) => users)),
  })
  const sides = await openSides(judge, cluster.bootstrapServers)
  try {
    for (const pair of pairsToSend(sides.map(({ versions }) => versions))) await compare(sides, pair, result)
  } finally {
    await Promise.all(sides.map((side) => side.close()))
    await cluster.close()
  }
  return result
}
