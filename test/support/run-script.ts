import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { plain } from './plain.js'

/** Runs a TypeScript file in a process of its own, without the test runner's loaders. */
export function startScript(file, ...args) {
  const child = spawn(...plain(process.execPath, 'node_modules/jiti/lib/jiti-cli.mjs', file, ...args))
  const output = { stdout: '', stderr: '' }
  for (const name of Object.keys(output)) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text))
  return { child, output, ended: once(child, 'close').then(([status]) => ({ status, ...output })) }
}

export const runScript = (file, ...args) => startScript(file, ...args).ended
