import assert from 'node:assert/strict'
import { apis } from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { bodyJson } from '../../src/cli/body-json.js'
import { writeJson } from '../../src/cli/json-writer.js'
import { apiByKey } from '../../src/schemas/codecs/api-table.js'
import { versionsOf } from '../support/bytes.js'
import { versionJson } from '../support/version-json.js'

t.test("a body is printed as toJson gives it, with only its version's fields, for every API and version", async (t) => {
  let count = 0
  for (const api of apis)
    for (const version of versionsOf(api))
      for (const kind of ['request', 'response']) {
        const message = api[kind]
        const body = message.decode(message.encode(sample(message, version, version), version), version)
        let text = ''
        writeJson((part) => (text += part), bodyJson({ api: apiByKey(api.key), version }, kind, body, {}))
        assert.deepEqual(JSON.parse(text), versionJson(message, version, body), `${message.name} v${version}`)
        count++
      }
  t.ok(count > 700, `${count} bodies`)
})
