// Starts Chromium, with Playwright's driver from `tools`. It can reach no host but loopback.

import { execFileSync } from 'node:child_process'
import { createRequire } from 'node:module'
import { resolve } from 'node:path'

export const CHROMIUM = process.env.CHROMIUM ?? 'chromium'

/** The little of Playwright that scripts use. Its own types are there only after `npm run tools`. */
interface Browser {
  newPage(options?: object): Promise<Record<'goto' | 'click' | 'screenshot', (argument: unknown) => Promise<unknown>>>
  close(): Promise<void>
}

export function launchChromium(): Promise<Browser> {
  const { chromium } = createRequire(resolve('tools/package.json'))('playwright-core') as {
    chromium: { launch(options: object): Promise<Browser> }
  }
  const executablePath = execFileSync('sh', ['-c', 'command -v "$0"', CHROMIUM], { encoding: 'utf8' }).trim()
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-lcd-text',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ]
  return chromium.launch({ executablePath, args })
}
