import { ErrorCode, Versions, encodeBatch, req, rsp, stampBatch } from 'kafka-wire'
import { Fetch, ListOffsets, Metadata, Produce, apis } from 'kafka-wire/schemas'
import { BareSocket } from '../../examples/bare-socket.js'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { text } from '../support/bytes.js'
import { withCodes } from '../support/exchange.js'
import { onEachRelease } from '../support/live-kafka.js'
import { CODECS, writable } from '../support/records.js'

const NOW = BigInt(Date.now())

onEachRelease('data requests', async (t, kafka) => {
  const [{ nodeId, host, port }] = kafka.cluster.nodes

  await t.test('Versions.release says what the broker says', async (t) => {
    const spoken = apis.filter((api) => kafka.versions.range(api))
    const tabled = Versions.release(kafka.release)
    t.ok(spoken.length > 55)
    t.strictSame(...[tabled, kafka.versions].map((versions) => spoken.map((api) => [api.name, versions.range(api)])))
  })

  await t.test('metadata', async (t) => {
    const topic = await kafka.topic(2)
    for (const version of kafka.versionsOf(Metadata)) {
      const topicId = version >= 10 ? topic.id : 'A'.repeat(22)
      const leaderEpoch = version >= 7 ? 0 : -1
      const expected = [0, 1].map((partition) => ({
        topic: topic.name,
        topicId,
        partition,
        error: null,
        leader: { nodeId, host, port },
        leaderEpoch,
        replicas: [nodeId],
        isr: [nodeId],
        offlineReplicas: [],
        authorizedOperations: null,
      }))
      for (const topics of [
        [topic.name],
        [topic],
        [topic, topic.name],
        ...(version >= 12 ? [[{ id: topic.id }]] : []),
      ]) {
        t.strictSame(await kafka.read(rsp.leaders, req.metadata(version, topics)), expected, `v${version}`)
      }
      t.ok((await kafka.read(rsp.leaders, req.metadata(version, 'all'))).some((entry) => entry.topic === topic.name))
      if (version >= 1) t.strictSame(await kafka.read(rsp.leaders, req.metadata(version, [])), [])
      if (version >= 4)
        t.strictSame(await kafka.errorCodes(req.metadata(version, ['absent'])), [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION])
    }
    const made = await kafka.read(rsp.leaders, req.metadata(kafka.versions, ['made'], { allowAutoTopicCreation: true }))
    t.equal(made[0].topic, 'made')
  })

  await t.test('a damaged batch is still refused after a stamp', async (t) => {
    const batch = encodeBatch([{ value: 'value' }])
    batch[batch.length - 3] ^= 1
    stampBatch(batch, { baseOffset: 0, partitionLeaderEpoch: 3 })
    const request = req.produce(kafka.versions, await kafka.topic(), 0, batch)
    t.strictSame(await kafka.errorCodes(request), [ErrorCode.CORRUPT_MESSAGE])
  })

  await t.test('produce, in each codec', async (t) => {
    for (const version of kafka.versionsOf(Produce)) {
      const topic = await kafka.topic()
      const expected = []
      for (const compression of CODECS.filter((name) => name !== 'zstd' || version >= 7)) {
        const extras = { ...(version >= 2 && { timestamp: NOW }), ...(version >= 3 && { headers: { h: 'é' } }) }
        const records = [
          { key: 'k', value: compression.repeat(30), ...extras },
          { key: null, value: null, ...extras },
        ]
        const magic = version >= 3 ? 2 : version >> 1
        const requests = [
          req.produce(version, topic, 0, records, { compression: writable(compression) }),
          req.produce(version, topic, 0, encodeBatch(records, { magic, compression: writable(compression) }), {
            acks: 'leader',
          }),
        ]
        for (const request of requests) {
          t.hasStrict(await kafka.read(rsp.produced, request), [
            { topic: topic.name, partition: 0, baseOffset: BigInt(expected.length) },
          ])
          expected.push(
            ...records.map(({ key, value }) => [key, value, version >= 2 ? NOW : -1n, version >= 3 ? ['é'] : []]),
          )
        }
      }
      kafka.socket.write(req.produce(version, topic, 0, [{ value: 'unanswered' }], { acks: 'none' }))
      const found = (await kafka.records(topic)).map((r) => [
        text(r.key),
        text(r.value),
        r.timestamp,
        r.headers.map((h) => text(h.value)),
      ])
      t.equal(found.pop()[1], 'unanswered', 'acks 0 gets no response, and the next one is still matched')
      t.strictSame(found, expected, `v${version}`)
    }
  })

  if (kafka.release === NEWEST) {
    await t.test('Produce v2 is advertised, and refused', async (t) => {
      const socket = await BareSocket.open({ host, port })
      await t.rejects(socket.send(req.produce(2, 'made', 0, [{}])), /closed the connection/)
      t.equal(kafka.versions.range(Produce).min, 3)
    })
  }

  await t.test('fetch', async (t) => {
    const topic = await kafka.topic()
    const values = ['none', 'gzip', 'snappy', 'lz4'].flatMap((name) =>
      [0, 1, 2].map((index) => `${name} ${index}`.repeat(9)),
    )
    for (const [index, compression] of ['none', 'gzip', 'snappy', 'lz4'].entries()) {
      await kafka.write(topic, values.slice(index * 3, index * 3 + 3), { compression })
    }
    for (const version of kafka.versionsOf(Fetch)) {
      const found = []
      // A broker that converts to an older magic cuts off what no longer fits, so one fetch may not bring it all.
      for (let offset = 4n, fetches = 0; offset < 12n && fetches < 4; fetches++) {
        const [result] = await kafka.read(
          rsp.fetched,
          req.fetch(version, topic, 0, offset, version >= 9 ? { leaderEpoch: 0 } : {}),
        )
        t.hasStrict(result, { topic: topic.name, error: null, highWatermark: 12n })
        t.strictSame([...new Set(result.batches.map(({ magic }) => magic))], [Math.min(2, version >> 1)])
        found.push(...result.records.map((record) => [record.offset, text(record.value)]))
        offset = result.nextOffset
      }
      t.strictSame(found, values.map((value, offset) => [BigInt(offset), value]).slice(4), `v${version}`)

      const capped = req.fetch(version, topic, 0, 0, { maxBytes: 40 })
      const [small] = rsp.fetched(capped, await kafka.ask(capped))
      t.equal(small.records.length, version >= 3 ? 3 : 0, 'a first batch above the cap comes only from v3')
      const beyond = req.fetch(version, topic, 0, 99)
      t.hasStrict(withCodes(rsp.fetched(beyond, await kafka.ask(beyond))), [
        { error: ErrorCode.OFFSET_OUT_OF_RANGE, nextOffset: 99n },
      ])
    }
    t.strictSame(await kafka.errorCodes(req.fetch(kafka.versions, topic, 0, 0, { leaderEpoch: 5 })), [
      ErrorCode.UNKNOWN_LEADER_EPOCH,
    ])

    const waiting = await BareSocket.open({ host, port })
    t.teardown(() => waiting.close())
    const poll = req.fetch(kafka.versions, topic, 0, 12, { minBytes: 1, maxWaitMs: 30_000 })
    const answered = waiting.send(poll)
    t.strictSame(
      (await kafka.read(rsp.fetched, req.fetch(kafka.versions, topic, 0, 12, { maxWaitMs: 600_000 })))[0].records,
      [],
      'minBytes 0 does not wait',
    )
    await kafka.write(topic, ['late'])
    t.equal(text(rsp.fetched(poll, await answered)[0].records[0].value), 'late', 'minBytes 1 does')
  })

  await t.test('LogAppendTime', async (t) => {
    const topic = await kafka.topic(1, { configs: { 'message.timestamp.type': 'LogAppendTime' } })
    const [{ logAppendTime }] = await kafka.read(
      rsp.produced,
      req.produce(kafka.versions, topic, 0, [{ timestamp: 1 }, { timestamp: 2 }]),
    )
    t.ok(logAppendTime >= NOW)
    t.strictSame(
      (await kafka.records(topic)).map(({ timestamp }) => timestamp),
      [logAppendTime, logAppendTime],
    )
  })

  await t.test('listOffsets', async (t) => {
    const topic = await kafka.topic()
    await kafka.ok(
      req.produce(
        kafka.versions,
        topic,
        0,
        [10n, 30n, 20n].map((later) => ({ timestamp: NOW + later })),
      ),
    )
    for (const version of kafka.versionsOf(ListOffsets)) {
      const cases = [
        [0, 'earliest', 0n, -1n],
        [0, 'latest', 3n, -1n],
        [1, NOW + 15n, 1n, NOW + 30n],
        [1, new Date(Number(NOW) + 31), -1n, -1n],
        [7, 'max_timestamp', 1n, NOW + 30n],
        [8, 'earliest_local', 0n, -1n],
        [9, 'latest_tiered', -1n, -1n],
        [11, 'earliest_pending_upload', -1n, -1n],
      ]
      for (const [, time, offset, timestamp] of cases.filter(([first]) => version >= first)) {
        const found = await kafka.read(rsp.offsets, req.listOffsets(version, topic, 0, time))
        t.strictSame(
          found,
          [{ topic: topic.name, partition: 0, error: null, offset, timestamp }],
          `v${version}, ${time}`,
        )
      }
    }
  })
})
