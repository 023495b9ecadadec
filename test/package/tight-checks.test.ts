// The checks that the other tests rely on fail where they should.

import { spawnSync } from 'node:child_process'
import { ESLint } from 'eslint'
import t, { Test } from 'tap'
import { plain } from '../support/plain.js'

/** Runs `check` in a test of its own, whose failure does not count here. */
async function passes(check) {
  const inner = new Test({ name: 'inner', bail: false })
  inner.resume()
  await check(inner)
  return inner.passing()
}

t.test('a collection must have just the expected items', async (t) => {
  const tooLoose = [
    [[1], []],
    [[1, 2], [1]],
    [{ errors: ['lost'] }, { errors: [] }],
    [[{ partitions: [0, 1] }], [{ partitions: [0] }]],
    [{ errors: { code: 1 } }, { errors: [] }],
    [{ value: Uint8Array.of(1, 2) }, { value: Uint8Array.of(1) }],
    [new Set([1, 2]), new Set([1])],
    [new Map([['a', 1]]), new Map()],
  ]
  for (const method of ['match', 'has', 'hasStrict']) {
    for (const [found, wanted] of tooLoose) {
      t.equal(await passes((inner) => inner[method](found, wanted)), false, `${method} fails on extra items`)
      t.equal(await passes((inner) => inner[method](found, structuredClone(found))), true)
    }
    const moreFields = (inner) => inner[method]([{ topic: 'a', partition: 0 }], [{ topic: 'a' }])
    t.equal(await passes(moreFields), true, 'an item may have more fields')
  }
  const error = Object.assign(new Error('failed'), { partitions: [0] })
  t.equal(await passes((inner) => inner.rejects(Promise.reject(error), { partitions: [] })), false)
  t.equal(await passes((inner) => inner.rejects(Promise.reject(error), { partitions: [0] })), true)
})

t.test('a warning that no test captures is a failure', async (t) => {
  const run = (code) => spawnSync(...plain(process.execPath, '--import=./test/support/tight-checks.js', '-e', code))
  t.equal(run("process.emitWarning('a leak')").status, 1)
  t.equal(run('0').status, 0)
})

t.test('the lint rule refuses a check that takes any error', async (t) => {
  const eslint = new ESLint()
  async function isRefused(code) {
    const [{ messages }] = await eslint.lintText(code, { filePath: 'test/a.test.ts' })
    return messages.some(({ ruleId }) => ruleId === 'no-restricted-syntax')
  }
  for (const call of ['t.throws', 'await t.rejects', 'assert.throws']) {
    for (const rest of ['', ", 'a name'", ', `a name`', ', Error', ', undefined', ', {}'])
      t.equal(await isRefused(`${call}(run${rest})`), true, `${call}(run${rest})`)
    for (const rest of [', /cause/', ", { code: 'TIMEOUT' }, 'a name'", ', TypeError'])
      t.equal(await isRefused(`${call}(run${rest})`), false, `${call}(run${rest})`)
  }
  t.equal(await isRefused('thrown(run)'), true)
  t.equal(await isRefused('await rejection(run())'), true)
  t.equal(await isRefused('t.match(await rejection(run()), /cause/)'), false)
})
