import { req } from 'kafka-wire'
import { CreateTopics, DeleteTopics } from 'kafka-wire/schemas'
import { probe } from 'kafka-wire/testing'
import t from 'tap'
import { BREAKAGES, troubleIn } from '../support/breakages.js'
import { driverOf, startMock, startProxy } from '../support/mock.js'
import { rejection } from '../support/servers.js'

async function ownedBy(t, mock) {
  const driver = await driverOf(t, mock)
  return [
    ...(await driver.request(req.metadata(9, 'all'))).topics.map(({ name }) => name),
    ...(await driver.request(req.listGroups(4))).groups,
  ]
}

t.test('the mock passes, and nothing is left', async (t) => {
  for (const options of [{ brokers: 3 }, {}, { versions: '2.8' }]) {
    const mock = await startMock(t, options)
    const report = await probe(mock.bootstrapServers)
    t.strictSame(
      [report.ok, troubleIn(report), report.leftBehind, await ownedBy(t, mock), mock.errors],
      [true, [], [], ['a'], []],
    )
    t.strictSame(
      report.checks.filter(({ status }) => status === 'skipped').map(({ name }) => name),
      ['ConsumerGroupHeartbeat'],
    )
  }
})

t.test('a proxy that breaks one thing fails just that check', async (t) => {
  for (const [name, apply] of Object.entries(BREAKAGES)) {
    const proxy = await startProxy(t, (await startMock(t)).bootstrapServers)
    apply(proxy)
    const report = await probe(proxy.bootstrapServers, { settleTimeoutMs: 2000 })
    t.strictSame(
      [report.ok, troubleIn(report)],
      [false, [`failed: ${name}`]],
      report.checks.find((check) => check.name === name).detail,
    )
  }
})

t.test('what cannot be set up is blocked, and what cannot be removed is listed', async (t) => {
  const mock = await startMock(t)
  const refusal = mock.inject({ api: CreateTopics, error: 29, times: Infinity })
  const { ok, checks } = await probe(mock.bootstrapServers)
  t.strictSame(
    [ok, new Set(checks.filter(({ status }) => status === 'failed').map(({ api }) => api))],
    [false, new Set(['CreateTopics'])],
  )
  t.match(
    checks.find(({ name }) => name === 'Fetch v12'),
    { status: 'blocked', detail: /needs a topic.*AUTHORIZATION/ },
  )
  refusal.remove()

  const controller = new AbortController()
  t.match(
    await rejection(
      probe(mock.bootstrapServers, {
        signal: controller.signal,
        onProgress: (done) => done > 40 && controller.abort(),
      }),
    ),
    { code: 'ABORTED' },
  )
  t.strictSame(await ownedBy(t, mock), ['a'], 'an abort still cleans up')
  mock.inject({ api: DeleteTopics, error: 73, times: Infinity })
  t.match((await probe(mock.bootstrapServers)).leftBehind[0], /^topic kafka-wire-probe-/)
})
