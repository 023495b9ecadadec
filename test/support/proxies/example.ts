import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { plain } from '../plain.js'

function start(t, command, args, env) {
  const child = spawn(...plain(command, ...args), { env: { ...process.env, ...env } })
  t.teardown(() => child.kill('SIGKILL'))
  const output = { stdout: '', stderr: '' }
  for (const name of Object.keys(output)) child[name].on('data', (chunk) => (output[name] += chunk))
  return { child, output, ended: once(child, 'close').then(([status]) => ({ status, ...output })) }
}

/** Starts a proxy of `examples` before the cluster, and gives the address that it prints. */
export async function startExample(t, name, kafka, env, flags = []) {
  const args = [
    'node_modules/jiti/lib/jiti-cli.mjs',
    `examples/${name}.ts`,
    '--broker',
    kafka.cluster.bootstrapServers,
    ...flags,
  ]
  const { child, output, ended } = start(t, process.execPath, args, env)
  const [address] = await Promise.race([
    once(createInterface({ input: child.stdout }), 'line'),
    ended.then(({ stderr }) => Promise.reject(new Error(stderr))),
  ])
  return { address, output, child, ended }
}

export async function kcat(t, args, input = '') {
  const { child, ended } = start(t, 'kcat', args)
  child.stdin.on('error', () => {}).end(input)
  const { status, stdout, stderr } = await ended
  if (status !== 0) throw new Error(`kcat failed: ${stderr}`)
  return stdout
}

export async function closedAfter(t, opening) {
  const opened = await opening
  t.teardown(() => opened.close())
  return opened
}
