// Makes docs/timeline.png anew. It needs `npm run tools` and Chromium.

import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { incidentCapture } from './capture/incident.js'
import { launchChromium } from './chromium.js'

const [capture, html] = ['.cache/incident.pcap', '.cache/incident.html']
mkdirSync('.cache', { recursive: true })
writeFileSync(capture, incidentCapture())
execFileSync(process.execPath, ['dist/cli/main.js', 'decode', capture, '--html', html], { stdio: 'inherit' })

const browser = await launchChromium()
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 } })
  await page.goto(pathToFileURL(html).href)
  await page.click('#list .row')
  await page.screenshot({ path: 'docs/timeline.png' })
} finally {
  await browser.close()
}
