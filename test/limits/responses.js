// Reads the largest responses that the limits allow with every reader of their API.
// Usage: node --max-old-space-size=256 responses.js PATTERN

import { decodeResponse, encodeResponse, make, rsp } from 'kafka-wire'
import { apis } from 'kafka-wire/schemas'
import { arraysOf, bodyWith, mostItems, report } from './largest.js'

const READERS = Object.entries(rsp).filter(
  ([name]) => !/^(FetchSession|byLeader|partitions|fetchedParts|check)$/.test(name),
)
const BY_TYPE = { uuid: 'BAAAAAAAAAAAAAAAAAAAAA', int64: 1234n, int32: 0, int8: 1, records: new Uint8Array() }

/** The first item has the longest name that a topic can have, which each error under it repeats. */
const valuesWith = (errorCode) => (field, index) => {
  if (/errorCode/i.test(field.name)) return index > 0 ? errorCode : 0
  return field.type === 'string' ? (index > 0 ? 'ab' : 'a'.repeat(249)) : BY_TYPE[field.type]
}

async function readLargest(name, api, path, errorCode) {
  const version = api.maxVersion
  const request = make(api, version, bodyWith(api.request, version, [], 1, valuesWith(0), true))
  if (api.name === 'Fetch') request.body.topics[0].topic = ''
  const bodyOf = (count) => bodyWith(api.response, version, path, count, valuesWith(errorCode), false)
  const frameOf = (count) => encodeResponse({ ...request, correlationId: 1 }, bodyOf(count))
  const frame = frameOf(mostItems(api.response, version, bodyOf, 500_000))
  for (const [readerName, read] of READERS) {
    try {
      read(request, decodeResponse(request, frameOf(1)).body)
    } catch {
      // It reads another API.
      continue
    }
    await report(`${name}, ${readerName}`, () => {
      try {
        read(request, decodeResponse(request, frame).body)
      } catch (error) {
        // Some readers throw the errors that they find.
        if (error.errorCode !== errorCode) throw error
      }
      return 'read'
    })
  }
}

for (const api of apis) {
  for (const path of arraysOf(api.response, api.maxVersion)) {
    for (const errorCode of [0, 3]) {
      const name = `${api.name} ${path.join('.')}, error ${errorCode}`
      if (new RegExp(process.argv[2]).test(name)) await readLargest(name, api, path, errorCode)
    }
  }
}
