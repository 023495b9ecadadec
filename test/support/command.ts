import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { eventually } from './eventually.js'
import { plain } from './plain.js'

export const COMMAND = 'dist/cli/main.js'

export function startCommand(args, input, nodeFlags = []) {
  const child = spawn(...plain(process.execPath, ...nodeFlags, COMMAND, ...args))
  const chunks = { stdout: [], stderr: [] }
  for (const name of Object.keys(chunks)) child[name].on('data', (chunk) => chunks[name].push(chunk))
  child.stdin.on('error', () => {}).end(input)
  const output = () => ({
    bytes: Buffer.concat(chunks.stdout),
    stdout: `${Buffer.concat(chunks.stdout)}`,
    stderr: `${Buffer.concat(chunks.stderr)}`,
  })
  return { child, output, ended: once(child, 'close').then(([status]) => ({ status, ...output() })) }
}

export const command = (args, input) => startCommand(args, input).ended

export const jsonLines = ({ stdout }) =>
  stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line))

export function temporaryFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'kafka-wire-'))
  t.teardown(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Runs `serve` or `proxy` until the test ends. */
export async function startServerCommand(t, args, nodeFlags) {
  const started = startCommand(args, undefined, nodeFlags)
  t.teardown(() => started.child.kill('SIGKILL'))
  const address = await eventually(() => /is at (\S+)\. /.exec(started.output().stderr)[1])
  return { address, output: started.output, stop: () => (started.child.kill('SIGINT'), started.ended) }
}
