import { createHash } from 'node:crypto'
import { cpSync, existsSync, readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import t from 'tap'
import { temporaryFolder } from '../support/command.js'
import { ENTRY_POINTS, NODES, install, manifest, pack, run } from '../support/packed.js'
import { needsProgram } from '../support/real.js'

const program = (load) => `(async () => {
  for (const name of ${JSON.stringify(ENTRY_POINTS)}) if (Object.keys(${load}(name)).length === 0) throw new Error(name)
  for (const name of ${JSON.stringify(ENTRY_POINTS)})
    for (const [key, value] of Object.entries(await import(name))) if ((${load}(name))[key] !== value) throw new Error('two copies of ' + key)
  const { decodeBatches, decodeRequest, encode, req } = ${load}('kafka-wire')
  const { loadZstd } = ${load}('kafka-wire/zstd')
  for (const [version, compression] of [[0, 'gzip'], [2, 'snappy'], [9, 'lz4'], [9, await loadZstd()]]) {
    const { body } = decodeRequest(encode('c', 1, req.produce(version, 't', 0, [{ value: 'v' }], { compression })))
    const [batch] = decodeBatches(body.topicData[0].partitionData[0].records).batches
    console.log(batch.magic, batch.compression, String.fromCharCode(...batch.records[0].value))
  }
})()`

function hashesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile())
  const hashOf = (name) =>
    createHash('sha256')
      .update(readFileSync(join(folder, name)))
      .digest('hex')
  return Object.fromEntries(files.filter((name) => name !== 'package.json').map((name) => [name, hashOf(name)]))
}

t.test('installed outside the clone', needsProgram('git', '--version'), async (t) => {
  const folder = temporaryFolder(t)
  // A git URL installs what is committed, and this test is of the files as they are now.
  const copy = join(folder, 'copy')
  const files = run('.', 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')
  for (const file of files.filter((file) => existsSync(file))) cpSync(file, join(copy, file))
  run(copy, 'git', 'init', '--quiet')
  run(copy, 'git', 'add', '.')
  run(
    copy,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.invalid',
    'commit',
    '--quiet',
    '--no-gpg-sign',
    '-m',
    'Copy',
  )

  for (const [name, source] of Object.entries({ tarball: pack(folder), git: `git+${pathToFileURL(copy)}` })) {
    const app = install(folder, name, source)
    writeFileSync(join(app, 'import.mjs'), program('await import'))
    writeFileSync(join(app, 'require.cjs'), program('require'))
    for (const node of NODES) {
      for (const script of ['import.mjs', 'require.cjs']) {
        t.equal(
          run(app, node, script),
          '0 gzip v\n1 snappy v\n2 lz4 v\n2 zstd v\n',
          `${name}, ${script}, Node ${run(app, node, '-v').trim()}`,
        )
      }
    }
    t.equal(run(app, 'node_modules/.bin/kafka-wire', '--version'), `${manifest.version}\n`)
    run(
      app,
      'node_modules/.bin/kafka-wire',
      'decode',
      'node_modules/kafka-wire/examples/orders.pcap',
      '--html',
      'a.html',
    )
    t.match(readFileSync(join(app, 'a.html'), 'utf8'), /This page includes uPlot[^]+id="data">\w/)
    t.notMatch(readFileSync(join(app, 'package-lock.json'), 'utf8'), 'hasInstallScript')
  }

  const [fromTarball, fromGit] = ['tarball', 'git'].map((name) => join(folder, name, 'node_modules/kafka-wire'))
  t.strictSame(hashesIn(fromGit), hashesIn(fromTarball), 'both give the same files')
  t.match(readFileSync(join(fromTarball, 'NOTICE'), 'utf8'), /Apache Kafka[^]*Apache License, Version 2\.0/)
  const links = [...readFileSync(join(fromTarball, 'README.md'), 'utf8').matchAll(/\]\((?!https:)([^)#]+)/g)]
  t.ok(links.length > 20)
  t.strictSame(
    links.map(([, path]) => path).filter((path) => !existsSync(join(fromTarball, path))),
    [],
    "the README's links work",
  )
})

t.test('the lockfiles name no download address', async (t) => {
  for (const file of ['package-lock.json', 'tools/package-lock.json', 'bench/peers/package-lock.json'])
    t.notMatch(readFileSync(file, 'utf8'), '"resolved"')
})
