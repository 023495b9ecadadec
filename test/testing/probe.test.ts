import { ErrorCode, req } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import {
  apiByKey,
  ApiVersions,
  CreateTopics,
  DeleteTopics,
  DescribeConfigs,
  Fetch,
  Heartbeat,
  InitProducerId,
} from 'kafka-wire/schemas'
import { junitXml, probe } from 'kafka-wire/testing'
import t from 'tap'
import { BREAKAGES, troubleIn } from '../support/breakages.js'
import { driverOf, startMock, startProxy } from '../support/mock.js'
import { rejection } from '../support/servers.js'

const namesIn = ({ checks }, status) => checks.filter((check) => check.status === status).map(({ name }) => name)

async function ownedBy(t, mock) {
  const driver = await driverOf(t, mock)
  return [
    ...(await driver.request(req.metadata(9, 'all'))).topics.flatMap(({ name, isInternal }) =>
      isInternal ? [] : name,
    ),
    ...(await driver.request(req.listGroups(4))).groups,
  ]
}

t.test('the mock passes, and nothing is left', async (t) => {
  for (const [options, more] of [
    // No lock of a share group is shorter than 15 s by default.
    [{ brokers: 3, configs: { 'group.min.session.timeout.ms': 1000 } }, { skip: ['*lock expires'] }],
    [{ versions: '2.8' }, { quick: true }],
  ]) {
    const mock = await startMock(t, options)
    const report = await probe(mock.bootstrapServers, more)
    t.strictSame(
      [report.ok, troubleIn(report), report.leftBehind, await ownedBy(t, mock), mock.errors],
      [true, [], [], ['a'], []],
    )
    t.ok(namesIn(report, 'passed').length > 300)
  }
})

t.test('a proxy that breaks one thing fails its check', async (t) => {
  const mock = await startMock(t)
  for (const [name, apply] of Object.entries(BREAKAGES)) {
    const proxy = await startProxy(t, mock.bootstrapServers)
    apply(proxy)
    const report = await probe(proxy.bootstrapServers, { only: [name], settleTimeoutMs: 100 })
    t.strictSame([report.ok, troubleIn(report)], [false, [`failed: ${name}`]], report.checks[0].detail)
  }
})

t.test('what cannot be set up is blocked, and what cannot be removed is listed', async (t) => {
  const mock = await startMock(t)
  const refusal = mock.inject({ api: CreateTopics, error: ErrorCode.TOPIC_AUTHORIZATION_FAILED, times: Infinity })
  const { ok, checks } = await probe(mock.bootstrapServers, {
    only: ['*Topics', 'Produce', 'Fetch', 'Offset*'],
    quick: true,
  })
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
  const onProgress = (done) => done > 40 && controller.abort()
  t.match(await rejection(probe(mock.bootstrapServers, { signal: controller.signal, onProgress })), { code: 'ABORTED' })
  t.strictSame(await ownedBy(t, mock), ['a'], 'an abort still cleans up')
  mock.inject({ api: DeleteTopics, error: ErrorCode.TOPIC_DELETION_DISABLED, times: Infinity })
  t.match((await probe(mock.bootstrapServers, { only: ['Fetch v12'] })).leftBehind[0], /^topic kafka-wire-probe-/)
})

t.test('only, skip, quick and expectedFailures', async (t) => {
  const mock = await startMock(t)
  const run = (options) => probe(mock.bootstrapServers, options)
  const report = await run({
    only: ['Heartbeat v*', 'Fetch: a poll waits for records'],
    skip: ['Heartbeat v1'],
    quick: true,
  })
  t.strictSame(namesIn(report, 'passed'), ['Heartbeat v0', 'Heartbeat v2', 'Heartbeat v3', 'Heartbeat v4'])
  t.strictSame(namesIn(report, 'skipped'), ['Fetch: a poll waits for records', 'Heartbeat v1'])
  t.match(
    namesIn(await run({ only: ['DeleteRecords: several partitions are cut, and -1 stands for the end'] }), 'passed'),
    [/^DeleteRecords v0: /, /^DeleteRecords v1: /, /^DeleteRecords v2: /],
    'a name without its version stands for each',
  )

  mock.intercept(Heartbeat, ({ version }) => (version < 2 ? { errorCode: ErrorCode.ILLEGAL_GENERATION } : undefined))
  const only = ['Heartbeat v*']
  t.equal((await run({ only, expectedFailures: ['Heartbeat v0'] })).ok, false)
  t.match(await run({ only, expectedFailures: ['Heartbeat v0', 'Heartbeat v1', 'Heartbeat v2'] }), {
    ok: true,
    checks: [
      ...['failed', 'failed', 'passed'].map((status) => ({ status, expectedToFail: true })),
      ...Array(2).fill({ status: 'passed', expectedToFail: undefined }),
    ],
  })

  for (const [options, message] of [
    [{ only: ['Fetsh'] }, /only\[0\].*no check matches 'Fetsh'; did you mean 'Fetch'/],
    [{ only: [] }, /only.*empty/],
    [{ only: ['Fetch v0'] }, /only.*does not advertise/],
    [{ skip: 'Fetch' }, /skip/],
    [{ expectedFailures: [7] }, /expectedFailures\[0\]/],
    [{ quick: 'yes' }, /quick/],
  ])
    t.match(await rejection(run(options)), { code: 'INVALID_VALUE', message })
})

t.test('a broker that lacks a feature gets skips and no failures', async (t) => {
  const mock = await startMock(t)
  const options = { quick: true }
  const hiding = async (pattern) => {
    const proxy = await startProxy(t, mock.bootstrapServers)
    proxy.intercept(ApiVersions, async (_, next) => {
      const body = await next()
      return { ...body, apiKeys: body.apiKeys.filter(({ apiKey }) => !pattern.test(apiByKey(apiKey).name)) }
    })
    return probe(proxy.bootstrapServers, options)
  }
  const bare = await hiding(
    /Txn|Group|Share|Coordinator|Heartbeat|Offset(Commit|Fetch|Delete)|InitProducerId|Configs|CreateTopics|DeleteTopics/,
  )
  t.strictSame(troubleIn(bare), [])
  t.ok(namesIn(bare, 'passed').includes('Fetch v12'), 'topics are made by Metadata')

  mock.intercept(InitProducerId, ({ body }) =>
    body.transactionalId === null ? undefined : { errorCode: ErrorCode.UNSUPPORTED_VERSION },
  )
  const turnedOff = await probe(mock.bootstrapServers, {
    ...options,
    only: ['*Txn*', '*transaction*', 'InitProducerId', '*sequence*'],
  })
  t.strictSame(troubleIn(turnedOff), [])
  t.ok(namesIn(turnedOff, 'skipped').includes('EndTxn v3'))
  t.ok(namesIn(turnedOff, 'passed').includes('Produce: a sequence gap is refused'))
})

t.test('a failure shows the request, what was expected and what came, and no secret', async (t) => {
  const mock = await startMock(t, { sasl: { users: { alice: 'hunter2' } } })
  mock.intercept(Fetch, async (_, next) => void (await next()).responses[0].partitions[0].logStartOffset++)
  mock.intercept(DescribeConfigs, async (_, next) => {
    for (const config of (await next()).results[0].configs)
      Object.assign(config, { value: 'hunter2', isSensitive: true })
  })
  const { checks } = await probe(mock.bootstrapServers, {
    only: ['Fetch v12: several *', 'DescribeConfigs'],
    sasl: plain({ username: 'alice', password: 'hunter2' }),
    settleTimeoutMs: 50,
  })
  t.match(checks.at(-1), {
    status: 'failed',
    detail: 'responses[0].partitions[0].logStartOffset: got 1n, and Apache Kafka gives 0n',
    request: /^Fetch v12 \{.*"topic":"kafka-wire-probe-/,
    response: /"logStartOffset":"?1/,
  })
  t.match(checks[0], { status: 'failed', detail: '[hidden]' })
  t.notMatch(JSON.stringify(checks), 'hunter2')
})

t.test("JUnit XML, in which a broker's text stays text", async (t) => {
  const detail = ']]></failure><a b="c">&\0\n\ud800\uffff'
  const text = ']]&#62;&#60;/failure&#62;&#60;a b=&#34;c&#34;&#62;&#38;\\u{0}\\u{a}\\u{d800}\\u{ffff}'
  const checks = [
    { api: 'A', name: 'A v0', status: 'passed' },
    { api: 'A', name: 'A v1', status: 'failed', detail, request: '<', response: '>' },
    { api: 'B', name: 'B v0', status: 'blocked', detail: 'b' },
    { api: 'B', name: 'B v1', status: 'skipped', detail: 's' },
    { api: 'B', name: 'B v2', status: 'failed', detail: 'e', expectedToFail: true },
  ]
  t.strictSame(junitXml({ ok: false, checks, leftBehind: [] }).split(/\n */), [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<testsuites name="kafka-wire probe" tests="5" failures="1" errors="1" skipped="2">',
    '<testsuite name="A" tests="2" failures="1" errors="0" skipped="0">',
    '<testcase classname="A" name="A v0"/>',
    ...[
      '<testcase classname="A" name="A v1">',
      `<failure message="${text}">${text}`,
      'request: &#60;',
      'response: &#62;</failure>',
      '</testcase>',
    ],
    '</testsuite>',
    '<testsuite name="B" tests="3" failures="0" errors="1" skipped="2">',
    ...['<testcase classname="B" name="B v0">', '<error message="b">b</error>', '</testcase>'],
    ...['<testcase classname="B" name="B v1">', '<skipped message="s"></skipped>', '</testcase>'],
    ...['<testcase classname="B" name="B v2">', '<skipped message="expected failure: e">e</skipped>', '</testcase>'],
    ...['</testsuite>', '</testsuites>', ''],
  ])
})
