// The page in Chromium, at a laptop's size.

import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { pathToFileURL } from 'node:url'
import t from 'tap'
import { incidentCapture } from '../../scripts/capture/incident.js'
import { pcapOf } from '../../scripts/capture/packets.js'
import { launchChromium } from '../../scripts/chromium.js'
import { req } from '../../src/index.js'
import { LeaveGroup } from '../../src/schemas/index.js'
import { START, exchangeOn, flowOf } from '../support/captures.js'
import { needsChromium } from '../support/chromium.js'
import { listen } from '../support/servers.js'
import { pageOf } from '../support/timeline.js'

const MARKUP = '</script><img src=x onerror=alert(1)><!--\u202e'

t.test('the page', needsChromium, async (t) => {
  const browser = await launchChromium()
  t.teardown(() => browser.close())
  async function open(t, path) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 680 } })
    t.teardown(() => page.close())
    const problems = []
    page.on('console', (message) => problems.push(message.text()))
    page.on('pageerror', (error) => problems.push(error.stack))
    page.on('request', (request) => request.isNavigationRequest() || problems.push(request.url()))
    await page.goto(pathToFileURL(path).href)
    await page.waitForSelector('#detail-head p')
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key)
    }
    return { page, problems, press, text: (selector) => page.locator(selector).first().innerText() }
  }
  const overflows = (page) =>
    page.$$eval('html, main, aside, #frames', (all) =>
      all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.id || one.tagName),
    )
  const incident = await pageOf(t, incidentCapture())

  await t.test('with the pointer', async (t) => {
    const { page, problems, text } = await open(t, incident.path)
    t.strictSame(
      await page.locator('#findings button > :last-child').allInnerTexts(),
      incident.findings.map(({ text }) => text),
    )
    const whole = await text('#range')
    await page.click('#findings >> text=NOT_ENOUGH_REPLICAS')
    t.match(await text('#range'), /^09:31:2[12]\.\d+ to 09:31:(39|40)\./)
    t.equal(await text('#lane-names button'), 'tracker')
    t.equal(await text('figure h3'), 'clicks-0')
    t.match(await text('#list-count'), /^28 of/)
    t.match(await text('#frames tr.error'), /^\d+\t00 13\s+errorCode\t19 \(NOT_ENOUGH_REPLICAS\)$/)

    await page.click('text=Show all')
    t.equal(await text('#range'), whole)
    const lanes = await page.locator('#lane-plot .u-over').boundingBox()
    const margin = (incident.end - incident.start) * 0.02
    const xOf = (time) =>
      lanes.x + (lanes.width * (time - incident.start + margin)) / (incident.end - incident.start + 2 * margin)
    const leave = incident.exchanges.findLast(({ api }) => api === 'LeaveGroup')
    const [x, y] = [xOf(leave.time), lanes.y + (leave.lane + 0.5) * 22]
    const colorAt = await page.$eval(
      '#lane-plot canvas',
      (canvas, [x, y]) => {
        const { left, top } = canvas.getBoundingClientRect()
        return [...canvas.getContext('2d').getImageData(x - left, y - top, 1, 1).data]
      },
      [x, y],
    )
    t.strictSame(colorAt, [0x82, 0x50, 0xdf, 255], 'a rebalance is marked')
    await page.mouse.click(x, y)
    t.equal(await text('#detail-head h3'), `LeaveGroup v5 #${leave.correlationId} from mailer`)

    await page.mouse.move(xOf(incident.start + 30_500), y)
    await page.mouse.down()
    await page.mouse.move(xOf(incident.start + 50_500), y, { steps: 3 })
    await page.mouse.up()
    t.match(await text('#range'), /^09:30:30\.\d+ to 09:30:50\./, 'a drag zooms')
    t.strictSame(await overflows(page), [])
    t.strictSame(problems, [])
  })

  await t.test('with the keyboard', async (t) => {
    const { page, problems, press, text } = await open(t, incident.path)
    await press('Tab', 'Enter')
    t.match(await text('#chosen'), /^1 of 5\s+An open transaction/)
    t.match(await text('figcaption'), /payments-0.*log end 16,800.*last stable 13,800 \(3,000 behind\)/)
    t.match(await page.locator('#frames .named').allInnerTexts(), [/highWatermark/, /lastStableOffset\t13800/])
    await press('n', 'e', 'ArrowDown')
    t.match(await text('#detail-head'), /^JoinGroup v7[^]+joined at generation 8/)
    const ranges = []
    for (const key of ['0', '+', 'ArrowRight', '-']) ranges.push((await press(key), await text('#range')))
    t.match(ranges, [/\(2 min 4 s\)/, /\(62.3 s\)/, /\(62.3 s\)/, /\(2 min 4 s\)/])
    t.ok(ranges[2] > ranges[1])
    await press('/')
    await page.keyboard.type('checkout throttled')
    await press('Enter', 'End')
    t.match(await text('#list-count'), /^20 of/)
    t.match(await text('#detail-head'), /09:30:58[^]+throttled for 1.8 s/)
    t.strictSame(problems, [])
  })

  await t.test("a peer's text stays text", async (t) => {
    const flow = flowOf()
    const opening = flow.open(START)
    const long = `${MARKUP}${'w'.repeat(3000)}`
    const members = [{ memberId: long, reason: long }]
    const packets = [0, 1, 2, 3, 4].flatMap((step) => [
      ...exchangeOn(
        flow,
        START + step * 3000,
        step * 2,
        { api: LeaveGroup, version: 5, body: { groupId: long, members } },
        {},
        long,
      ),
      ...exchangeOn(
        flow,
        START + step * 3000 + 9,
        step * 2 + 1,
        req.produce(9, MARKUP, 0, [{ value: MARKUP }]),
        { throttleTimeMs: 2000, responses: [{ name: MARKUP, partitionResponses: [{}] }] },
        long,
      ),
    ])
    const { path } = await pageOf(t, pcapOf([...opening, ...packets]), '--records')
    const { page, problems, press, text } = await open(t, path)
    await press('n')
    for (const selector of ['#findings', '#chosen', '#lane-names', 'figcaption', '#list', '#detail-head', '#frames'])
      t.match(await text(selector), /<\/script><img src=x onerror=alert\(1\)><!--\\u\{?202e/, selector)
    t.equal(await page.locator('img').count(), 0)
    t.strictSame(await overflows(page), [])
    t.strictSame(problems, [])
  })

  await t.test('its policy lets nothing out, and no other script run', async (t) => {
    let requests = 0
    const { port } = await listen(
      t,
      createServer((_, response) => (requests++, response.end())),
    )
    const url = `http://127.0.0.1:${port}/`
    const path = `${incident.path}.changed.html`
    writeFileSync(path, `${incident.html}<img src="${url}"><script>document.body.id = 'ran'</script>`)
    const { page } = await open(t, path)
    t.equal(await page.evaluate((url) => fetch(url, { mode: 'no-cors' }).catch(() => 'refused'), url), 'refused')
    t.equal(await page.locator('#ran').count(), 0)
    t.equal(requests, 0)
  })

  await t.test('with no exchange, and from a file that is cut off', async (t) => {
    const { page, problems, press, text } = await open(t, (await pageOf(t, pcapOf([]))).path)
    await press('n', '+', 'e', 'ArrowDown')
    t.equal(await text('#findings'), 'None.')
    t.match(await text('#not-judged'), 'there is no request')
    t.strictSame(problems, [])
    writeFileSync(`${incident.path}.cut.html`, incident.html.slice(0, -5000))
    await page.goto(pathToFileURL(`${incident.path}.cut.html`).href)
    t.match(await text('#status:has-text("cannot")'), 'may be cut off')
  })

  await t.test('of a capture that does not fit', async (t) => {
    const flows = Array.from({ length: 500 }, (_, index) => flowOf(10_000 + index))
    const partitions = Array.from({ length: 60 }, (_, partitionIndex) => ({ partitionIndex, highWatermark: 7n }))
    const packets = flows.flatMap((flow) => flow.open(START))
    for (let index = 0; index < 5000; index++) {
      const [topic, errorCode] = [`t${index % 50}`, index >= 3000 && index % 500 === 321 ? 70 : 0]
      const answer = { errorCode, responses: [{ topic, partitions }] }
      const sent = exchangeOn(
        flows[index % 500],
        START + index * 10,
        index,
        req.fetch(12, topic, 0, 0n),
        answer,
        `app-${index % 500}`,
      )
      if (index === 4444) for (const packet of sent.slice(1)) packet.time += 1
      packets.push(...sent)
    }
    const large = await pageOf(t, pcapOf(packets))
    const dropped = 5000 - large.exchanges.length
    t.ok(dropped > 1000 && dropped < 4000 && large.html.length < 20e6)
    t.strictSame(
      large.exchanges.filter(({ errors }) => errors).map(({ correlationId }) => correlationId),
      [3321, 3821, 4321, 4821],
    )
    t.equal(
      large.lanes.flatMap(({ counts }) => counts.filter((_, at) => at % 5 === 1)).reduce((a, b) => a + b),
      5000,
    )

    const { page, problems, text } = await open(t, large.path)
    t.equal(await text('#left-out-title'), `What this page leaves out: ${dropped.toLocaleString('en-US')} exchanges`)
    t.equal(await text('#lane-names button'), 'app-321')
    await page.selectOption('#list-only', 'slowest')
    await page.click('.row')
    t.equal(await text('#detail-head h3'), 'Fetch v12 #4444 from app-444')
    await page.fill('#partitions-search', 't49-59')
    t.strictSame(await page.locator('figure h3').allInnerTexts(), ['t49-59'])
    t.strictSame(problems, [])
  })
})
