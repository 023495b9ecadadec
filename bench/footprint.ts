// What the package costs before it does any work.

import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { gzipSync } from 'node:zlib'
import { peerFile } from './contenders/contender.js'
import { SCRATCH, jsonFrom } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { median, medianRatio } from './timing.js'

const FETCH_ONLY = `
  import { encode } from 'kafka-wire'
  import * as req from 'kafka-wire/req'
  console.log(encode('bench', 1, req.fetch(12, 'orders', 0, 42n)).length)`

export function compareImports(baseline: string | undefined): void {
  const others = { kafkajs: resolve('bench/peers/node_modules/kafkajs/index.js') }
  if (baseline !== undefined) Object.assign(others, { 'the baseline': resolve(baseline, 'dist/index.js') })
  const programs = [resolve('dist/index.js'), ...Object.values(others)].map((specifier, index) => {
    const file = `${SCRATCH}/import-${index}.js`
    writeFileSync(
      file,
      `const start = performance.now()\nawait import(${JSON.stringify(specifier)})\nconst ms = performance.now() - start\nconsole.log(ms)`,
    )
    return file
  })
  const turns = Array.from({ length: 41 }, () => programs.map((file) => jsonFrom<number>([file])))
  const [ours, ...theirs] = programs.map((_, index) => turns.map((turn) => turn[index]))
  const names = Object.keys(others)
  printHeading(['Milliseconds', 'kafka-wire', ...names, ...names.map((name) => `Share of the time of ${name}`)])
  const shares = theirs.map((times) => medianRatio(ours, times))
  printRow(['Import the root', ...[median(ours), ...theirs.map(median), ...shares].map(figure)])
}

export function measureBundles(): void {
  printHeading(['A minified esbuild bundle that builds and encodes a Fetch', 'kB', 'kB gzipped'])
  for (const platform of ['browser', 'node']) {
    const options = { stdin: { contents: FETCH_ONLY, resolveDir: SCRATCH }, platform, format: 'esm' }
    const [{ contents }] = peerFile('esbuild').buildSync({
      ...options,
      bundle: true,
      minify: true,
      write: false,
      // The project's own paths would give a browser Node's parts.
      tsconfigRaw: '{}',
    }).outputFiles
    writeFileSync(`${SCRATCH}/bundle.js`, contents)
    assert.equal(jsonFrom([`${SCRATCH}/bundle.js`]), 91)
    printRow([
      `For ${platform === 'node' ? 'Node' : 'browsers'}`,
      ...[contents.length, gzipSync(contents).length].map((size) => figure(size / 1000)),
    ])
  }
}
