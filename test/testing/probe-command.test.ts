import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Fetch } from 'kafka-wire/schemas'
import t from 'tap'
import { command, jsonLines, temporaryFolder } from '../support/command.js'
import { startMock } from '../support/mock.js'

t.test('kafka-wire probe', async (t) => {
  const mock = await startMock(t)
  const run = (...flags) => command(['probe', '-b', mock.bootstrapServers, ...flags])
  t.match(await run('--only', 'Heartbeat v*', '*poll waits for records', '--skip', 'Heartbeat v2', '--quick'), {
    status: 0,
    stdout: /\npassed +Heartbeat +v0-4 +4 passed, 1 skipped\n.*\n\n4 passed, 2 skipped\n$/s,
  })

  mock.intercept(Fetch, ({ version }) => (version === 5 ? { responses: [] } : undefined))
  const [only, file] = [['--only', 'Fetch v5', 'Fetch v6'], join(temporaryFolder(t), 'probe.xml')]
  t.match(await run(...only, '--junit', file), {
    status: 1,
    stdout: /^failed +Fetch .*\n +Fetch v5: a response lacks an item .*\n +request: Fetch v5 \{.*\n +response: \{/,
  })
  t.match(readFileSync(file, 'utf8'), /tests="2" failures="1".*name="Fetch v5">\s+<failure /s)
  t.match(await run(...only, '--expected-failures', 'Fetch'), {
    status: 0,
    stdout: /Fetch v5 \(expected\): .*\n +Fetch v6: passed, though it is expected to fail\n/,
  })
  t.match(jsonLines(await run(...only, '--json')), [
    {
      ok: false,
      checks: [
        { name: 'Fetch v5', status: 'failed' },
        { name: 'Fetch v6', status: 'passed' },
      ],
    },
  ])

  t.match(await run('--skip', 'Fetsh'), { status: 2, stderr: /--skip.*did you mean 'Fetch'/ })
  t.match(await run('--junit', join(file, 'below')), { status: 2, stderr: /--junit: / })
})
