// `ROUNDS=10` tries more samples of each message.

import { malformed } from 'kafka-wire/inspect'
import t from 'tap'
import { RELEASES } from '../../scripts/kafka/jars.js'
import { apacheSchemas, inRange } from '../support/apache-samples.js'
import { range } from '../support/bytes.js'
import { needsKafka, startOracle } from '../support/real.js'
import { FORMATS, emptied } from '../support/records.js'
import { batchIn, fetchedOf, produceOf, sampledFrames } from '../support/sound-frames.js'

const ROUNDS = Number(process.env.ROUNDS ?? 1)

t.test('each case says whether Java reads it', needsKafka, async (t) => {
  const releases = RELEASES.map((release) => ({ oracle: startOracle(t, release), schemas: apacheSchemas(release) }))

  async function check(t, soundFrames) {
    const [differences, counts] = [[], { read: 0, refused: 0 }]
    for (const { api, version, isResponse, title, frame, options } of soundFrames) {
      // The newest release that has the version is its judge.
      const { oracle } = releases.find(({ schemas }) =>
        schemas.some(({ apiKey, validVersions }) => apiKey === api.key && inRange(validVersions, version)),
      )
      const cases = [{ name: 'unchanged', frame, javaReads: true }, ...malformed(frame, options)]
      const frames = cases.map(({ frame }) => frame)
      const thrown = await oracle.ask('readFrames', { apiKey: api.key, version, isResponse, frames })
      for (const [index, { name, javaReads }] of cases.entries()) {
        // Kafka 3.9 took a negative count of tags for none, and a case tells what the newest release does.
        if (oracle !== releases[0].oracle && name.endsWith('(tags): negative')) continue
        counts[javaReads ? 'read' : 'refused']++
        if (javaReads !== (thrown[index] === null))
          differences.push(`${title}, ${name}: ${thrown[index] ?? 'it reads'}`)
      }
    }
    t.strictSame(differences.slice(0, 100), [], `${counts.read} are read, and ${counts.refused} refused`)
    t.ok(counts.read > 1000 && counts.refused > 1000)
  }

  for (const seed of range(1, ROUNDS)) await t.test('in every message', (t) => check(t, sampledFrames(seed)))

  await t.test('in every format of records', (t) =>
    check(
      t,
      FORMATS.flatMap((format) => {
        const batch = batchIn(format)
        const empty = format.magic === 2 && format.compression === 'none' ? [emptied(batch)] : []
        return [produceOf(batch), fetchedOf([batch, ...empty, batch])].map((sound) => ({
          ...sound,
          title: `${sound.title}, magic ${format.magic}, ${format.compression}`,
        }))
      }),
    ),
  )
})
