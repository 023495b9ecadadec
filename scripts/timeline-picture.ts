// Makes docs/timeline.png anew. It needs `npm run tools`, Chromium and pngquant.

import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { incidentCapture } from './capture/incident.js'
import { launchChromium } from './chromium.js'

const [capture, html, screenshot] = ['pcap', 'html', 'png'].map((type) => `.cache/incident.${type}`)
mkdirSync('.cache', { recursive: true })
writeFileSync(capture, incidentCapture())
execFileSync(process.execPath, ['dist/cli/main.js', 'decode', capture, '--html', html], { stdio: 'inherit' })

const browser = await launchChromium()
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 632 } })
  await page.goto(pathToFileURL(html).href)
  await page.click('#findings button')
  await page.screenshot({ path: screenshot })
} finally {
  await browser.close()
}
// A palette makes the file a third as large.
execFileSync('pngquant', ['--force', '--nofs', '--output', 'docs/timeline.png', screenshot])
