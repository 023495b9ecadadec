// The rules' edges, on captures that scripts write. findings.real.ts has Kafka and its clients make the faults.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { encode, encodeBatch, encodeResponse } from 'kafka-wire'
import { CaptureSummarizer, readCapture } from 'kafka-wire/capture'
import * as schemas from 'kafka-wire/schemas'
import { MockCluster, sample } from 'kafka-wire/testing'
import t from 'tap'
import { TCP_FLAGS, TcpFlow, pcapOf } from '../../scripts/capture/packets.js'
import { range } from '../support/bytes.js'
import { command, jsonLines, temporaryFolder } from '../support/command.js'

const { ErrorCode } = schemas
const START = Date.UTC(2026, 0, 15, 9, 30)
const TOPIC_ID = 'DJN24AtRSg6bUys8Gq1ciA'

const batchOf = (options) => encodeBatch([{ value: 'v', timestamp: START }], options)
const BATCH = batchOf()
const isId = (topic) => topic.length === TOPIC_ID.length

/** Times are in seconds from 09:30:00, and each client's calls must be in their order. */
function script() {
  const packets = []
  let ports = 40_000
  function client(clientId) {
    const flow = new TcpFlow({ address: [10, 0, 0, 7], port: ports++ }, { address: [10, 0, 0, 1], port: 4321 })
    let id = 0
    const send = (second, name, version, body, answer) => {
      const time = START + second * 1000
      if (id === 0) packets.push(...flow.open(time))
      const request = { api: schemas[name], version, body, correlationId: ++id }
      packets.push(...flow.send('client', time, encode(clientId, id, request)))
      if (answer) packets.push(...flow.send('server', time + 2, encodeResponse(request, answer)))
    }
    return {
      send,
      close: (second, role) => packets.push(flow.packet(role, START + second * 1000, TCP_FLAGS.rst)),
      produce(second, { topic = 'orders', index = 0, records = BATCH, throttleTimeMs, transactionalId, ...result }) {
        const named = isId(topic) ? { topicId: topic } : { name: topic }
        const body = { acks: -1, transactionalId, topicData: [{ ...named, partitionData: [{ index, records }] }] }
        const answer = { throttleTimeMs, responses: [{ ...named, partitionResponses: [{ index, ...result }] }] }
        send(second, 'Produce', isId(topic) ? 13 : 9, body, answer)
      },
      fetch(second, fetchOffset, highWatermark, { topic = 'orders', partition = 0, stable, ...more } = {}) {
        const named = isId(topic) ? { topicId: topic } : { topic }
        const result = { partitionIndex: partition, highWatermark, lastStableOffset: stable ?? highWatermark }
        const body = { ...more, topics: [{ ...named, partitions: [{ partition, fetchOffset }] }] }
        send(second, 'Fetch', isId(topic) ? 13 : 12, body, { responses: [{ ...named, partitions: [result] }] })
      },
      commit(second, groupId, orders, others = {}) {
        const topics = (partOf) =>
          Object.entries({ orders, ...others }).map(([name, offset]) => ({ name, partitions: [partOf(offset)] }))
        const body = { groupId, topics: topics((committedOffset) => ({ committedOffset })) }
        send(second, 'OffsetCommit', 8, body, { topics: topics(() => ({})) })
      },
      join: (second, memberId) =>
        send(second, 'JoinGroup', 9, { groupId: 'g', memberId, sessionTimeoutMs: 6000 }, { generationId: 1, memberId }),
      beat: (second, memberId, errorCode) => send(second, 'Heartbeat', 4, { groupId: 'g', memberId }, { errorCode }),
      leave: (second, memberId, reason) =>
        send(second, 'LeaveGroup', 5, { groupId: 'g', members: [{ memberId, reason }] }, {}),
    }
  }
  return { client, bytes: () => pcapOf(packets.toSorted((a, b) => a.time - b.time)) }
}

function captureOf(play) {
  const { client, bytes } = script()
  play(client)
  return bytes()
}

async function summaryOf(play) {
  const capture = readCapture([captureOf(play)])
  const summarizer = new CaptureSummarizer(capture)
  for await (const event of capture) summarizer.add(event)
  return summarizer.summary()
}

const findingsOf = async (play) => (await summaryOf(play)).findings
const sentencesOf = async (play) => (await findingsOf(play)).map(({ severity, sentence }) => `${severity}: ${sentence}`)
/** Calls `step` at each of the seconds from 0 to `last`. */
const each = (last, step, every = 1) => range(0, last / every).forEach((index) => step(index * every, index))

t.test('throttles count overlapping delays once, and many clients are one finding', async (t) => {
  const findings = await findingsOf((client) => {
    for (const index of range(1, 9)) {
      const app = client(`app-${index}`)
      each(index, (second) => app.produce(second, { index, throttleTimeMs: 2000 }))
    }
  })
  t.strictSame(findings, [
    {
      kind: 'throttled',
      severity: 'warning',
      sentence:
        "Client 'app-9' was throttled for 11.0 s in all, from 09:30:00 to 09:30:11: 10 Produce responses for partition 9 " +
        "of topic 'orders' told it to wait, for up to 2.0 s. The same goes for client 'app-8', client 'app-7', " +
        "client 'app-6' and 5 more.",
      start: '2026-01-15T09:30:00.002Z',
      end: '2026-01-15T09:30:11.002Z',
      clientIds: range(1, 9).map((index) => `app-${10 - index}`),
      groupIds: [],
      topics: [{ topic: 'orders', partitions: range(1, 9) }],
      folded: 8,
      evidence: { apis: ['Produce'], responses: 10, throttledMs: 11_000, longestMs: 2000 },
    },
  ])
})

t.test('members', async (t) => {
  const restarts = (rounds) => (client) => {
    for (const index of range(1, 3)) {
      const app = client('rdkafka')
      each(rounds - 1, (round) => {
        app.leave(round * 10 + index, `${index}-${round}`)
        app.join(round * 10 + index + 0.5, `${index}-${round + 1}`)
      })
      app.leave(40, `${index}-${rounds}`)
    }
  }
  t.strictSame(await sentencesOf(restarts(1)), [], 'a rolling restart and a shutdown')
  t.strictSame(await sentencesOf(restarts(2)), [
    "critical: Client 'rdkafka' left group 'g' 9 times from 09:30:01 to 09:30:40: it gave no reason.",
  ])
  const removed = (client) => {
    const app = client('app')
    app.beat(0, 'm', ErrorCode.REBALANCE_IN_PROGRESS)
    for (const second of [1, 4, 8]) app.beat(second, 'm', ErrorCode.UNKNOWN_MEMBER_ID)
  }
  t.strictSame(await sentencesOf(removed), [
    "warning: Client 'app' left group 'g' once at 09:30:01: the coordinator had removed it, and answered UNKNOWN_MEMBER_ID.",
  ])
  const starts = (lastSecond) => (client) =>
    each(2, (index) => {
      const app = client(`consumer-g-${index}`)
      app.join(index * 10, `m${index}`)
      for (const second of range(index * 10 + 1, lastSecond(index))) app.beat(second, `m${index}`)
    })
  t.strictSame(await sentencesOf(starts(() => 22)), [], 'more members')
  t.match(await sentencesOf(starts((index) => index * 10 + 2)), [/left group 'g' 2 times .* as after a crash/])
})

t.test('a last stable offset', async (t) => {
  const reading = (last, stableAt, endAt = (second) => 100 + second * 10) =>
    sentencesOf((client) => {
      const [writer, reader] = [client('writer'), client('reader')]
      writer.produce(0, { transactionalId: 'pay', baseOffset: 90 })
      each(last, (at) => reader.fetch(at + 0.5, stableAt(at), endAt(at), { stable: stableAt(at), isolationLevel: 1 }))
    })
  t.strictSame(await reading(6, () => 90), [
    "critical: Transaction 'pay' blocks read_committed client 'reader' on partition 0 of topic 'orders': the last stable " +
      'offset stood at 90 for 6.0 s, from 09:30:00 to 09:30:06, while the log grew from 100 to 160.',
  ])
  t.strictSame(await reading(4, () => 90), [], 'for a short time')
  t.strictSame(
    await reading(
      9,
      () => 90,
      () => 100,
    ),
    [],
    'in a log that does not grow',
  )
  t.strictSame(
    await reading(28, (second) => 90 + Math.floor(second / 10) * 100),
    [],
    'of transactions that are all long',
  )
  t.match(await reading(40, (second) => (second < 35 ? 90 : 100 + second * 10)), [
    /^warning: Transaction 'pay' blocked/,
  ])
})

t.test('lag', async (t) => {
  const fetching = (positionAt, endAt = (second) => second * 1000) =>
    sentencesOf((client) => {
      const reader = client('reader')
      each(30, (second) => reader.fetch(second, Math.max(0, positionAt(second)), endAt(second)), 0.25)
    })
  t.strictSame(await fetching((second) => second * 500), [
    "warning: Client 'reader' is falling behind on partition 0 of topic 'orders': its lag grew from 1,500 to 15,000 from " +
      '09:30:03 to 09:30:30, as it fetched 13,500 records while 27,000 were written.',
  ])
  const withBurst = (second) => 10_000 + second * 1000 + (second >= 20 ? 50_000 : 0)
  t.strictSame(await fetching((second) => withBurst(second - 0.5), withBurst), [], 'a burst')
  t.strictSame(
    await fetching(
      (second) => second * 1000,
      (second) => 1e6 + second * 1020,
    ),
    [],
    'a steady backlog',
  )
  t.strictSame(
    await fetching(
      (second) => second * 2000,
      (second) => 1e6 + second * 1000,
    ),
    [],
    'catching up',
  )
  t.match(await fetching((second) => (second < 20 ? 0 : second * 1000)), [/^notice: .* fell behind .* shrank again/])

  const member = (act) =>
    sentencesOf((client) => {
      const [writer, reader] = [client('writer'), client('reader')]
      reader.fetch(0, 0, 0)
      each(30, (second) => {
        writer.produce(second, { baseOffset: second * 100 })
        act(reader, second + 0.5, second)
      })
    })
  t.strictSame(
    await member((reader, at, second) => second % 10 || reader.commit(at, 'g', second * 100 - (second && 20))),
    [],
  )
  t.match(await member((reader, at) => reader.commit(at, 'g', 0)), [
    /^warning: Group 'g' \(client 'reader'\) .* committed 0 /,
  ])
  t.match(await member((reader, at) => reader.beat(at, 'm')), [/lag grew from 0 to 3,001 .* fetched 0 records/])
  t.strictSame(
    await member((reader, at, second) => (second === 1 ? reader.join(at, 'm') : reader.beat(at, 'm'))),
    [],
    'a rebalance',
  )
})

t.test('an id gets its name from the commits of a client that fetches it', async (t) => {
  const OTHER_ID = 'C8Bo_FmTS5W8UtiGHdm2jg'
  const namesOf = async (ranges, orders, others) => {
    const bytes = captureOf((client) => {
      const app = client('app')
      for (const [topic, [from, to]] of Object.entries(ranges)) app.fetch(0, from, to, { topic })
      app.commit(1, 'g', orders, others)
    })
    const capture = readCapture([bytes])
    for await (const _ of capture);
    return [TOPIC_ID, OTHER_ID].map((id) => capture.topicNames.get(id) ?? '?').join()
  }
  t.equal(await namesOf({ [TOPIC_ID]: [10, 20] }, 15), 'orders,?')
  t.equal(await namesOf({ [TOPIC_ID]: [10, 20], [OTHER_ID]: [50, 60] }, 55, { logs: 10 }), 'logs,orders')
  t.equal(await namesOf({ [TOPIC_ID]: [10, 20] }, 21), '?,?', 'beyond the log')
  t.equal(await namesOf({ [TOPIC_ID]: [10, 20] }, 15, { logs: 99 }), '?,?', 'a topic that was not fetched')
  t.equal(await namesOf({ [TOPIC_ID]: [10, 20], [OTHER_ID]: [10, 20] }, 15, { logs: 16 }), '?,?', 'two fit')

  const slow = (fetches) =>
    summaryOf((client) => {
      const [writer, reader] = [client('writer'), client('reader')]
      if (fetches) reader.fetch(0, 1, 100, { topic: TOPIC_ID })
      each(20, (second) => {
        writer.produce(second, { topic: TOPIC_ID, baseOffset: 100 + second * 100 })
        reader.commit(second + 0.5, 'g', second)
      })
    })
  const topics = [{ topic: 'orders', partitions: [0] }]
  t.match(await slow(true), { findings: [{ kind: 'growingLag', topics }], capture: { unknownLag: { groupIds: [] } } })
  t.match(await slow(false), { findings: [], capture: { unknownLag: { groupIds: ['g'], topics } } })
})

t.test('retries and errors', async (t) => {
  const producing = (codeAt, every = 1) =>
    sentencesOf((client) => {
      const app = client('app')
      each(10, (second, index) => app.produce(second, { errorCode: ErrorCode[codeAt(index) || 'NONE'] }), every)
    })
  const ABOUT = "for partition 0 of topic 'orders'"
  t.strictSame(await producing((index) => index < 20 && 'NOT_LEADER_OR_FOLLOWER', 0.125), [], 'an election')
  t.strictSame(await producing((index) => index % 2 && 'CONCURRENT_TRANSACTIONS'), [])
  t.strictSame(await producing((index) => index % 2 && 'REQUEST_TIMED_OUT'), [
    `warning: Client 'app' resent a batch 5 times from 09:30:02 to 09:30:10, ${ABOUT}, after REQUEST_TIMED_OUT.`,
  ])
  t.strictSame(await producing(() => 'NOT_ENOUGH_REPLICAS'), [
    `critical: Client 'app' got NOT_ENOUGH_REPLICAS from Produce 11 times from 09:30:00 to 09:30:10, ${ABOUT}, and no success followed.`,
  ])
  t.match(await producing((index) => index % 2 && 'MESSAGE_TOO_LARGE'), [/^warning: .* 5 times .* and then succeeded/])

  const twice = (laterBy) =>
    sentencesOf((client) => {
      const legs = [client('app'), client('app')]
      each(10, (second) => {
        const records = batchOf({ producerId: 7, producerEpoch: 0, firstSequence: second })
        legs.forEach((leg, index) => leg.produce(second + index * laterBy, { records }))
      })
    })
  t.match(await twice(0.9), [/resent a batch 11 times .* after no response/])
  t.strictSame(await twice(0.001), [], 'both sides of a proxy')
})

t.test('unanswered requests', async (t) => {
  const waiting = (act) =>
    sentencesOf((client) => {
      act(client('app'))
      client('other').beat(20, 'm')
    })
  const heartbeat = ['Heartbeat', 4, { groupId: 'g' }]
  t.strictSame(await waiting((app) => app.send(0, ...heartbeat)), [
    "critical: Broker 10.0.0.1:4321 never answered 1 request (Heartbeat) of client 'app' from 09:30:00 to 09:30:20: it waited 20.0 s.",
  ])
  const excused = {
    'at the end': (app) => app.send(19, ...heartbeat),
    'at a shutdown': (app) => (app.send(0, ...heartbeat), app.close(1, 'client')),
    "at a broker's shutdown": (app) => (app.send(0, ...heartbeat), app.close(1, 'server')),
    'behind a long poll': (app) => (app.send(0, 'Fetch', 12, { maxWaitMs: 30_000 }), app.send(1, ...heartbeat)),
    'in a rebalance': (app) => app.send(0, 'JoinGroup', 9, { rebalanceTimeoutMs: 300_000 }),
  }
  for (const [name, act] of Object.entries(excused)) t.strictSame(await waiting(act), [], name)
  t.match(await waiting((app) => (app.produce(0, { throttleTimeMs: 19_000 }), app.send(1, ...heartbeat))), [
    /throttled/,
  ])
})

t.test('any message of any API is taken, and no name reaches a terminal as it is', async (t) => {
  const findings = await findingsOf((client) => {
    for (const api of schemas.apis.filter(({ name }) => !/^(ApiVersions|Sasl)/.test(name)))
      for (const version of [api.minVersion, api.maxVersion]) {
        const app = client('\x1b[2J\u202e')
        app.send(0, 'Metadata', 9, {}, {})
        const body = { ...sample(api.request, version, 1), ...(api.name === 'Produce' && { acks: 1 }) }
        for (const second of [0, 3, 6]) app.send(second, api.name, version, body, sample(api.response, version, 2))
      }
  })
  t.ok(findings.length > 50)
  t.strictSame(
    findings.filter(({ sentence }) => /[\p{Cc}\p{Cf}]|undefined|NaN|Infinity/u.test(sentence)),
    [],
  )
})

t.test('at its limit a rule says so, and the others go on', async (t) => {
  const { findings, capture } = await summaryOf((client) => {
    const app = client('app')
    for (const name of ['a', 'b', 'c']) {
      const partitions = range(1, 5000).map((partitionIndex) => ({ partitionIndex, errorCode: 5 }))
      app.send(0, 'Metadata', 9, {}, { topics: [{ name, partitions }] })
    }
    app.produce(1, { throttleTimeMs: 5 })
  })
  t.ok(capture.findingOverflows > 4000)
  t.match(findings, [{ kind: 'throttled', severity: 'notice' }])
})

t.test('the command', async (t) => {
  const folder = temporaryFolder(t)
  let files = 0
  const fileOf = (bytes) => {
    const path = join(folder, `${files++}.pcap`)
    writeFileSync(path, bytes)
    return path
  }
  const summarize = async (file, ...flags) => (await command(['decode', '--summary', file, ...flags])).stdout
  const throttled = (topic, more) =>
    captureOf((client) => {
      const app = client('app')
      each(9, (second) => app.produce(second, { topic, throttleTimeMs: 500 }))
      more?.(app)
    })
  t.jobs = 2

  t.test('names a topic id from later in the file, or from a broker, or says what it could not judge', async (t) => {
    const named = throttled(TOPIC_ID, (app) =>
      app.send(10, 'Metadata', 12, {}, { topics: [{ name: 'orders', topicId: TOPIC_ID }] }),
    )
    const FOUND = /^Findings .*\n {2}warning +Client 'app' .* 10 Produce responses for partition 0 of topic 'orders'/
    t.match(await summarize(fileOf(gzipSync(named)), '--topic', 'orders'), FOUND)
    t.match(jsonLines(await command(['decode', '--json', fileOf(named)]))[0].topics, ['orders'], 'also in the list')
    const UNJUDGED = /^Findings: none in what was judged\n\nNot judged\n {2}10 exchanges that --topic left out.* -b /
    t.match((await command(['decode', '--summary', '--topic', 'orders', '-'], named)).stdout, UNJUDGED)

    const mock = await MockCluster.start({ topics: { orders: 1 } })
    t.teardown(() => mock.close())
    const listing = await command(['send', '-b', mock.bootstrapServers, '--json', 'Metadata', '{"topics":null}'])
    const file = fileOf(throttled(/"name":"orders","topicId":"(.{22})"/.exec(listing.stdout)[1]))
    t.match(await summarize(file, '--topic', 'orders'), UNJUDGED)
    t.match(await summarize(file, '--topic', 'orders', '-b', mock.bootstrapServers), FOUND)
    t.match(await command(['decode', '--topic', 'orders', file]), { stdout: '', stderr: /not judged: 10 exchanges/ })
  })

  t.test("--topic keeps the empty Fetches of the topic's session", async (t) => {
    const bytes = captureOf((client) => {
      for (const topic of ['orders', 'other']) {
        const app = client(topic)
        app.fetch(0, 0, 0, { topic, sessionId: 5 })
        app.send(1, 'Fetch', 12, { sessionId: 5 }, { throttleTimeMs: 900 })
      }
    })
    t.match(jsonLines({ stdout: await summarize(fileOf(bytes), '--json', '--topic', 'orders') })[0].findings, [
      { clientIds: ['orders'] },
    ])
  })

  const lagging = fileOf(
    captureOf((client) => {
      const [writer, reader, other] = ['writer', 'reader', 'other'].map(client)
      reader.fetch(0, 0, 0)
      each(20, (second) => {
        writer.produce(second, {
          baseOffset: second * 100,
          errorCode: second % 10 === 0 ? ErrorCode.REQUEST_TIMED_OUT : 0,
        })
        reader.commit(second + 0.5, 'slow', second)
        other.commit(second + 0.5, 'quick', second * 100)
      })
    }),
  )
  const reportOf = async (...flags) => jsonLines({ stdout: await summarize(lagging, '--json', ...flags) })[0]

  t.test('findings also use what the filters leave out', async (t) => {
    t.match(await reportOf('--group', 'slow'), { requests: 22, findings: [{ kind: 'growingLag', groupIds: ['slow'] }] })
    t.match(await reportOf('--errors'), { requests: 3, findings: [] })
  })

  t.test('a range of time', async (t) => {
    const countOf = async (...flags) => (await reportOf('--client-id', 'other', ...flags)).requests
    t.equal(await countOf('--since', '9:30:05', '--until', '09:30:07'), 3)
    t.equal(await countOf('--since', '23:00', '--until', '2026-01-15T10:30:07.25+01:00'), 7)
    t.equal(await countOf('--since', '2026-01-15 09:30:19,600'), 1)
    for (const flags of [
      ['--since', 'noon'],
      ['--until', '2026-02-30T09:30'],
      ['--since', '09:31', '--until', '09:30'],
    ])
      t.match(await command(['decode', lagging, ...flags]), {
        status: 2,
        stderr: /must be a time such as|is after --until/,
      })
  })

  t.test('the versions need --release, and a short capture is said to be so', async (t) => {
    const file = fileOf(captureOf((client) => client('app').send(0, 'Metadata', 9, {}, {})))
    const text = await summarize(file)
    t.match(text, /^Findings: none in what was judged\n\nNot judged\n {2}faults that must last 5 s/)
    t.notMatch(text, /Versions in use|would refuse|: none\n/)
    t.match(await summarize(file, '--release', '4.0'), /Versions in use[^]*Metadata v9[^]*Kafka 4.0 would refuse/)
  })
})
