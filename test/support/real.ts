// For the suites that need other people's programs.

import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { missingTools } from '../../scripts/kafka/jars.js'
import { Oracle } from '../../scripts/kafka/oracle.js'

/** Options for `t.test` that skip it, and say why. In CI a skip would hide a fault, so there it fails. */
export function skipIf(reason) {
  if (reason && process.env.CI) throw new Error(`CI cannot skip a suite that ${reason}`)
  return { skip: reason || false, timeout: 600_000 }
}

export const needsKafka = skipIf(missingTools())

export const needsProgram = (name, flag) =>
  skipIf(spawnSync(name, [flag]).error && `needs ${name}, which is not on the PATH`)

export function startOracle(t, release) {
  const oracle = new Oracle(release)
  t.teardown(() => oracle.stop())
  return oracle
}

export const toolPath = (name) => resolve('tools/node_modules/.bin', name)

export const needsTool = (name) =>
  skipIf(!existsSync(join('tools/node_modules', name)) && `needs ${name}, which \`npm run tools\` installs`)

/** The first reason to skip, of several options for `t.test`. */
export const needsAll = (...needs) => needs.find(({ skip }) => skip) ?? skipIf(false)
