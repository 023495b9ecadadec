import t from 'tap'
import { command, jsonLines } from '../support/command.js'

const vectors = async (...args) => jsonLines(await command(['vectors', ...args]))

t.test('the lines of a message depend only on the seed', async (t) => {
  const one = await vectors('metadata', '--api-version', '12')
  const among = await vectors('heartbeat', '3', '--malformed')
  const isSame = ({ api, version, valid }) => api === 'Metadata' && version === 12 && valid
  t.strictSame(among.filter(isSame), one)
  const other = await vectors('metadata', '--api-version', '12', '--seed', '2')
  t.strictSame(
    other.map(({ name }) => name),
    one.map(({ name }) => name),
  )
  t.ok(other.every(({ frame }, index) => frame !== one[index].frame))
  t.equal(new Set(among.map(({ name }) => name)).size, among.length)
})

t.test('wrong usage writes no line', async (t) => {
  for (const [args, stderr] of [
    [['metdata'], /did you mean Metadata/],
    [['--api-version', '3'], /name an API/],
    [['fetch', 'heartbeat', '--api-version', '12'], /Heartbeat has versions 0 to 4/],
  ])
    t.match(await command(['vectors', ...args]), { status: 2, stdout: /^$/, stderr })
})
