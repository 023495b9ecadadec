import { execFileSync } from 'node:child_process'
import t from 'tap'

const PROGRAM = `
  const { decodeBatches, encodeBatch } = await import('kafka-wire')
  const { Instance } = WebAssembly
  const calls = {}
  WebAssembly.Instance = function (module) {
    const counted = (name, run) => (...args) => {
      const result = run(...args)
      if (!(result === -1 && (name === 'lz4' || name === 'snappy'))) calls[name] = (calls[name] ?? 0) + 1
      return result
    }
    const entries = Object.entries(new Instance(module).exports)
    return { exports: Object.fromEntries(entries.map(([name, value]) => [name, name === 'memory' ? value : counted(name, value)])) }
  }
  const trip = (count, compression) => decodeBatches(encodeBatch(Array(count).fill({ value: 'abc' }), { compression })).batches[0].records.length
  const seen = [trip(1, 'lz4'), Object.keys(calls).length, trip(5000, 'lz4'), trip(5000, 'snappy'), Object.keys(calls).sort().join()]
  console.log(seen.join(' '))`

const run = (...flags) =>
  execFileSync(process.execPath, [...flags, '--input-type=module', '-e', PROGRAM], { encoding: 'utf8', env: {} }).trim()

// A kernel that gave up on good input would go unnoticed elsewhere, since JavaScript takes over.
t.test('WebAssembly starts at the first long input, and does the work', async (t) => {
  t.equal(run(), '1 0 5000 5000 fold,lz4,remainder,snappy')
})

t.test('where it is forbidden, JavaScript does it', async (t) => {
  t.equal(run('--import', './test/support/forbid-wasm.js'), '1 0 5000 5000')
})
