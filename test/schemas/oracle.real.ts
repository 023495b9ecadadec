import assert from 'node:assert/strict'
import { ErrorCode, decodeRequest, decodeResponse, encode, encodeResponse, make } from 'kafka-wire'
import { RequestHeader, ResponseHeader, apis, errorName, isRetriable } from 'kafka-wire/schemas'
import t from 'tap'
import { NEWEST, OLDER, RELEASES } from '../../scripts/kafka/jars.js'
import { agreeWithJava, refuseLikeJava } from '../support/agree-with-java.js'
import { Sampler, apacheSchemas, inRange } from '../support/apache-samples.js'
import { fromBase64, framed, hex, versionsOf } from '../support/bytes.js'
import { Random } from '../support/random.js'
import { needsKafka, startOracle } from '../support/real.js'
import { checkEnums } from './enums-in-java.js'
import { checkVectors } from './vectors-in-java.js'

t.test('the Java library', needsKafka, async (t) => {
  const releases = RELEASES.map((release) => ({
    release,
    oracle: startOracle(t, release),
    schemas: apacheSchemas(release),
  }))

  /** The newest release that has the version is its judge. */
  function judgeOf(matches, version) {
    for (const { release, oracle, schemas } of releases) {
      const schema = schemas.find((schema) => matches(schema) && inRange(schema.validVersions, version))
      if (schema) return { release, oracle, schema, className: `org.apache.kafka.common.message.${schema.name}Data` }
    }
    throw new Error(`no release has version ${version}`)
  }
  const judgeOfApi = (api, type, version) =>
    judgeOf((schema) => schema.apiKey === api.key && schema.type === type, version)
  const pairs = apis.flatMap((api) => versionsOf(api).map((version) => ({ api, version })))

  await t.test('has no version that we lack, but for the previews of share groups', async (t) => {
    const missing = releases.flatMap(({ schemas }) =>
      schemas
        .filter(({ type }) => type === 'request')
        .flatMap(({ apiKey, validVersions }) =>
          [...Array(30).keys()]
            .filter((version) => inRange(validVersions, version))
            .filter((version) => !pairs.some((pair) => pair.api.key === apiKey && pair.version === version))
            .map((version) => `${apiKey} v${version}`),
        ),
    )
    t.strictSame(missing.sort(), ['76 v0', '77 v0', '78 v0', '79 v0'])
  })

  await t.test('agrees byte for byte on every version, in both directions', async (t) => {
    const judged = { [NEWEST]: 0, [OLDER]: 0 }
    let samples = 0
    for (const { api, version } of pairs) {
      for (const type of ['request', 'response']) {
        const { oracle, className, schema } = judgeOfApi(api, type, version)
        samples += await agreeWithJava(oracle, className, schema, api[type], version)
      }
      judged[judgeOfApi(api, 'request', version).release]++
    }
    t.strictSame(judged, { [NEWEST]: 309, [OLDER]: 55 }, `${samples} samples`)
  })

  await t.test('agrees on both headers', async (t) => {
    for (const codec of [RequestHeader, ResponseHeader]) {
      for (const version of versionsOf(codec)) {
        const { oracle, className, schema } = judgeOf(({ name }) => name === codec.name, version)
        t.ok(await agreeWithJava(oracle, className, schema, codec, version), `${codec.name} v${version}`)
      }
    }
  })

  await t.test('drops and refuses the same fields where a version lacks them', async (t) => {
    let refused = 0
    for (const { api, version } of pairs) {
      for (const type of ['request', 'response']) {
        const { oracle, className, schema } = judgeOfApi(api, type, version)
        refused += await refuseLikeJava(oracle, className, schema, api[type], version)
      }
    }
    t.ok(refused > 200, `${refused} samples were refused`)
  })

  await t.test('frames every version with the same headers', async (t) => {
    for (const { api, version } of pairs) {
      const { oracle } = judgeOfApi(api, 'request', version)
      const headerVersions = await oracle.ask('headerVersions', { apiKey: api.key, version })
      const javaFrame = async (type, headerName, header) => {
        const { className, schema } = judgeOfApi(api, type, version)
        const value = new Sampler(schema, version).sample(new Random(api.key))
        const headerClass = `org.apache.kafka.common.message.${headerName}Data`
        const parts = await Promise.all([
          oracle.ask('writeMessage', { className: headerClass, version: headerVersions[type], value: header }),
          oracle.ask('writeMessage', { className, version, value }),
        ])
        return { value, frame: framed(parts.map((part) => hex(fromBase64(part))).join('')) }
      }
      const header = { requestApiKey: api.key, requestApiVersion: version, correlationId: -7, clientId: 'é-client' }
      const request = await javaFrame('request', 'RequestHeader', header)
      const response = await javaFrame('response', 'ResponseHeader', { correlationId: -7 })
      const where = `${api.name} v${version}`

      assert.equal(hex(encode('é-client', -7, make(api, version, request.value))), hex(request.frame), where)
      const decoded = decodeRequest(request.frame)
      assert.equal(hex(encode(decoded.clientId, decoded.correlationId, decoded)), hex(request.frame), where)
      assert.equal(hex(encodeResponse(decoded, response.value)), hex(response.frame), where)
      assert.equal(
        hex(encodeResponse(decoded, decodeResponse(decoded, response.frame).body)),
        hex(response.frame),
        where,
      )
    }
    t.equal(pairs.length, 364)
  })

  await t.test('agrees with the vectors, which reach every field, null, tag and two-byte count', (t) =>
    checkVectors(t, judgeOfApi),
  )

  await t.test('has the same enumerations', (t) =>
    checkEnums(t, Object.fromEntries(releases.map(({ release, oracle }) => [release, oracle])), [
      ...apacheSchemas(NEWEST),
      ...apacheSchemas(NEWEST, 'kafka-metadata'),
    ]),
  )

  await t.test('has the same errors', async (t) => {
    const ours = Object.values(ErrorCode).map((code) => ({ name: errorName(code), code, retriable: isRetriable(code) }))
    t.strictSame(ours, await releases[0].oracle.ask('errors'))
  })
})
