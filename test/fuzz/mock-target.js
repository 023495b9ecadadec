import assert from 'node:assert/strict'
import { decodeRequest, encodeResponse } from '../../src/index.js'
import { createTopic } from '../../src/mock/logs/controls.js'
import { ServedApis } from '../../src/mock/served-apis.js'
import { MockState } from '../../src/mock/state.js'

const apis = new ServedApis(undefined)
const address = { host: 'h', port: 1 }
const client = {
  listenerName: 'L',
  clientHost: '/127.0.0.1',
  signal: AbortSignal.abort(),
  requestBytes: 1,
  mute() {},
  answerSasl: () => ({}),
}
let [state, uses, producerId] = [undefined, 0, 0n]

/** A new one now and then, so that it is neither always empty nor ever large. */
function currentState() {
  if (uses++ % 200 > 0) return state
  state?.dispose()
  state = new MockState(
    [{ nodeId: 1, rack: null, listeners: [{ name: 'L', address, advertised: address, security: {} }] }],
    { maxLogBytes: 1 << 20, acls: { superUsers: ['User:ANONYMOUS'] } },
    () => producerId++,
    () => {},
  )
  for (const name of ['a', 'b', '-', '0']) state.topics.add(createTopic(state, '', name, 2))
  return state
}

export const mockTarget = (requestSeeds, framed) => ({
  seeds: () => requestSeeds().filter((bytes) => apis.serves(bytes[1], bytes[3])),
  run(bytes) {
    const request = { ...decodeRequest(framed(bytes)), nodeId: 1 }
    const answer = apis.answer(request, { ...client, state: currentState() })
    // A join may rightly wait for other members.
    const encoded = answer.then((body) => assert.doesNotThrow(() => encodeResponse(request, body)))
    return Promise.race([encoded, new Promise(setImmediate)])
  },
})
