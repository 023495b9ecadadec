import { CHROMIUM } from '../../scripts/chromium.js'
import { needsAll, needsProgram, needsTool } from './real.js'

export const needsChromium = needsAll(needsTool('playwright-core'), needsProgram(CHROMIUM, '--version'))
