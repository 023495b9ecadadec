import t from 'tap'
import { req } from '../../src/index.js'
import { Random } from '../support/random.js'
import { captureOfFrames, framesOf, pageOf } from '../support/timeline.js'

t.test('records that do not compress still give a page of at most 20 MB', async (t) => {
  const random = new Random(1)
  const records = () => Array.from({ length: 100 }, () => ({ key: random.bytes(250), value: random.bytes(250) }))
  const pairs = Array.from({ length: 330 }, () => framesOf(req.produce(9, 'a', 0, records()), {}))
  const { html, exchanges, leftOut } = await pageOf(t, captureOfFrames(pairs), '--records')
  t.ok(html.length > 10e6 && html.length <= 20e6)
  t.match(leftOut[0], `${330 - exchanges.length} exchanges did not fit`)
})
