import { linkSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { incidentCapture } from '../../scripts/capture/incident.js'
import { Sample } from '../../src/cli/timeline/sample.js'
import { SeriesPool } from '../../src/cli/timeline/series.js'
import { req } from '../../src/index.js'
import { explain } from '../../src/inspect/index.js'
import { command, temporaryFolder } from '../support/command.js'
import { captureOfFrames, fieldsIn, framesOf, pageOf } from '../support/timeline.js'

t.jobs = 2

const INCIDENT = incidentCapture()
const summaryOf = async (...flags) =>
  JSON.parse((await command(['decode', '--summary', '--json', ...flags], INCIDENT)).stdout)

t.test("a page has the summary's findings, each with its exchanges and plots", async (t) => {
  const [page, summary] = await Promise.all([pageOf(t, INCIDENT), summaryOf()])
  t.match(page.stderr, /^wrote '.*page.html' \(\d+.\d KiB\) with 5 findings and 1,069 exchanges\n$/)
  t.strictSame(
    page.findings.map(({ text }) => text),
    summary.findings.map(({ sentence }) => sentence),
  )
  const linked = page.findings.map(({ lanes, partitions, exchanges }, index) => [
    summary.findings[index].kind,
    [
      ...lanes.map((lane) => page.lanes[lane].clientId),
      ...partitions.map((plot) => page.partitions[plot].name),
      ...[...new Set(exchanges.map((exchange) => page.exchanges[exchange].api))].sort(),
    ].join(' '),
  ])
  t.strictSame(Object.fromEntries(linked), {
    stuckTransaction: 'audit payments-0 Fetch',
    leavingGroup: 'mailer JoinGroup LeaveGroup',
    lastingError: 'tracker clicks-0 Produce',
    throttled: 'checkout orders-0 Produce',
    growingLag: 'indexer clicks-0 Fetch OffsetCommit',
  })
  const { lines } = page.partitions.find(({ name }) => name === 'payments-0')
  t.strictSame(
    lines.map(({ kind, points }) => `${kind} ${points.at(-1)}`),
    ['logEnd 16800', 'lastStable 13800', 'fetched 13800'],
  )
})

t.test('the filters apply, and the page names them', async (t) => {
  const flags = ['--client-id', 'tracker', '--errors']
  const [page, summary] = await Promise.all([pageOf(t, INCIDENT, ...flags), summaryOf(...flags)])
  t.strictSame(page.filters, ['--client-id tracker', '--errors'])
  t.strictSame(
    page.exchanges.map(({ errors }) => errors.join()),
    Array(28).fill('NOT_ENOUGH_REPLICAS'),
  )
  t.strictSame(
    page.findings.map(({ text }) => text),
    summary.findings.map(({ sentence }) => sentence),
  )
  t.match(page.findings[0].text, 'and then succeeded', 'the findings still see what --errors leaves out')
})

t.test('the fields are those of explain, and an error after thousands of fields is kept', async (t) => {
  const topics = Array.from({ length: 900 }, (_, index) => ({ name: `t${index}`, errorCode: index === 880 ? 3 : 0 }))
  const frames = framesOf(req.metadata(12, ['orders']), { topics })
  const { request, response } = (await pageOf(t, captureOfFrames([frames]))).framesOf(0)
  t.strictSame(
    fieldsIn(request).map(({ path }) => path),
    explain(frames[0]).map(({ path }) => path),
  )
  t.equal(
    fieldsIn(request)
      .map(({ hex }) => hex)
      .join(''),
    Buffer.from(frames[0]).toString('hex'),
  )
  t.match(fieldsIn(response).slice(-3), [
    { path: '(left out)', text: /too many fields/ },
    { path: 'topics[880].errorCode', hex: '0003' },
    { path: '(left out)', text: /too many fields/ },
  ])
  t.equal(
    fieldsIn(response).reduce((sum, { length }) => sum + length, 0),
    frames[1].length,
  )
})

t.test('a damaged capture gives a page that says so', async (t) => {
  t.match((await pageOf(t, INCIDENT.subarray(0, -9))).notJudged.join(), /the end of the capture/)
})

t.test('it replaces an earlier page, and no other file', async (t) => {
  const folder = temporaryFolder(t)
  const [capture, hard, soft, other, page] = ['a.pcap', 'hard', 'soft', 'index.html', 'a.html'].map((name) =>
    join(folder, name),
  )
  writeFileSync(capture, INCIDENT)
  writeFileSync(other, '<!doctype html>\n<p>Mine')
  linkSync(capture, hard)
  symlinkSync(capture, soft)
  const refusals = [
    ...[capture, hard, soft, other, folder].map((path) => [[capture, '--html', path], 2, /exists and is not a page/]),
    [['--html', capture], 2, /exists and is not a page/],
    [[capture, '--html', '--records'], 2, /--html needs the name of a file, and got '--records'/],
    [[capture, '--html', page, '--secrets'], 2, /cannot be used with option '--secrets'/],
    [[capture, '--html', join(folder, 'no/a.html')], 1, /no\/a.html' cannot be written: ENOENT/],
    [[other, '--html', page], 2, /--html is for packet captures/],
  ]
  for (const [args, status, stderr] of refusals)
    t.match(await command(['decode', ...args]), { status, stderr }, args.join(' '))
  t.ok(readFileSync(capture).equals(INCIDENT))

  await command(['decode', capture, '--html', page])
  const first = readFileSync(page, 'utf8')
  t.match(await command(['decode', capture, '--html', page, '--api', 'Fetch']), { status: 0 })
  t.ok(readFileSync(page, 'utf8').length < first.length)
  t.strictSame(readdirSync(folder), ['a.html', 'a.pcap', 'hard', 'index.html', 'soft'])
  t.match(first, /Copyright \(c\) \d+ Leon Sorokin[^]+Permission is hereby granted/, "it has uPlot's licence")
})

t.test('a sample keeps a rare kind whole, and a frequent one evenly', async (t) => {
  const sample = new Sample(1000, () => {})
  const [frequent, rare] = [0.3, 0.7].map((firstDraw) => ({ count: 0, weight: 1, firstDraw }))
  let made = 0
  for (let item = 0; item < 1e6; item++)
    sample.offer(
      item % 10_000 === 7 ? rare : frequent,
      item === 123 ? { holds: true } : undefined,
      () => (made++, { item, bytes: 1 }),
    )
  const items = sample.items.toSorted((a, b) => a - b)
  t.ok(items.length > 800 && items.length <= 1000)
  t.equal(items.filter((item) => item % 10_000 === 7).length, 100)
  t.ok(items.includes(123), 'and what is pinned')
  t.ok(Math.max(...items.slice(1).map((item, index) => item - items[index])) < 3000)
  t.ok(made < 10_000, 'few are made only to be dropped')
})

t.test('series keep their sums within their budget', async (t) => {
  const pool = new SeriesPool(
    { width: 2, maxRows: 1000, budget: 5000 },
    (rows, into, from) => (rows[into + 1] += rows[from + 1]),
  )
  const all = Array.from({ length: 100 }, () => pool.create())
  pool.favour(all[0])
  for (let index = 0; index < 300_000; index++) pool.add(all[index % 100], [index + ((index * 7919) % 999), 1])
  pool.finish()
  const columns = (which) => all.map(({ rows }) => rows.filter((_, at) => at % 2 === which))
  t.strictSame(new Set(columns(1).map((counts) => counts.reduce((a, b) => a + b))), new Set([3000]))
  t.ok(columns(0).every((times) => times.every((time, at) => at === 0 || time > times[at - 1])))
  t.ok(columns(0).flat().length <= 5000)
  t.ok(all[0].rows.length > 3 * all[1].rows.length)
})
