import assert from 'node:assert/strict'
import { decodeResponse, encode, encodeResponse, make, rsp } from 'kafka-wire'
import { errorResponse, explain, fromJson, toJson } from 'kafka-wire/inspect'
import { apis, fieldsOf } from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { range, versionsOf } from '../support/bytes.js'

const PAIRS = apis.flatMap((api) => versionsOf(api).map((version) => ({ api, version, correlationId: 7 })))
const has = (versions, version) => versions !== undefined && version >= versions[0] && version <= versions[1]

function eachSample(t, seeds, check) {
  for (const pair of PAIRS) {
    for (const seed of range(1, seeds)) {
      try {
        check(pair, (message) => sample(message, pair.version, seed))
      } catch (cause) {
        return t.fail(`${pair.api.name} v${pair.version}, seed ${seed}: ${cause.message}`)
      }
    }
  }
  t.equal(PAIRS.length, 364)
}

function assertCovers(frame, spans) {
  assert.deepEqual(
    spans.map(({ start }) => start),
    [0, ...spans.slice(0, -1).map(({ end }) => end)],
  )
  assert.ok(spans.every(({ start, end, error }) => end > start || error))
  assert.equal(spans.at(-1).end, frame.length)
}

t.test('the JSON form comes back equal', async (t) =>
  eachSample(t, 8, ({ api }, sampleOf) => {
    for (const message of [api.request, api.response]) {
      const body = sampleOf(message)
      assert.deepStrictEqual(
        fromJson(message, JSON.parse(JSON.stringify(toJson(message, body, { secrets: true })))),
        body,
      )
    }
  }),
)

t.test('explain covers each byte once, with the values of the body', async (t) =>
  eachSample(t, 6, (pair, sampleOf) => {
    const [request, response] = [sampleOf(pair.api.request), sampleOf(pair.api.response)]
    for (const [body, frame, asked] of [
      [request, encode('c', 7, { ...pair, body: request })],
      [response, encodeResponse(pair, response), pair],
    ]) {
      const spans = explain(frame, asked, { secrets: true })
      assertCovers(frame, spans)
      for (const { path, value, error } of spans) {
        assert.equal(error, undefined)
        if (/^(size$|header\.)|\(|records\[/.test(path)) continue
        assert.deepEqual(
          value,
          path
            .split(/[.[\]]+/)
            .filter(Boolean)
            .reduce((inner, key) => inner[key], body),
          path,
        )
      }
      const cut = frame.subarray(0, (frame.length * 2) / 3)
      assertCovers(cut, explain(cut, asked))
      assert.ok(explain(cut, asked).at(-1).error)
    }
  }),
)

t.test('errorResponse encodes, and has the code in every version that has a place for one', async (t) => {
  const withCode = new Set()
  eachSample(t, 12, (pair, sampleOf) => {
    const request = { ...make(pair.api, pair.version, sampleOf(pair.api.request)), correlationId: 7 }
    const { body } = decodeResponse(request, encodeResponse(request, errorResponse(request, 41, { throttleTimeMs: 5 })))
    const codes = new Set(rsp.errors(request, body).map(({ error }) => error.errorCode))
    if (codes.delete(41)) withCode.add(pair)
    assert.equal(codes.size, 0)
  })
  t.strictSame(
    PAIRS.filter((pair) => !withCode.has(pair)).map(({ api, version }) => `${api.name} v${version}`),
    [],
  )
})

t.test('errorResponse claims no success outside `where`', async (t) => {
  /** Whether the struct has an error, or is made of entries that all have one. */
  function fails(struct) {
    const entries = Object.values(struct)
      .filter(Array.isArray)
      .flat()
      .filter((item) => item.constructor === Object)
    if (struct.errorCode || struct.partitionErrorCode) return true
    return (entries.length > 0 || (struct.errorCode ?? struct.partitionErrorCode) === undefined) && entries.every(fails)
  }
  eachSample(t, 8, ({ api, version }, sampleOf) => {
    const request = make(api, version, sampleOf(api.request))
    const paths = (where) => rsp.errors(request, errorResponse(request, 41, { where })).map(({ path }) => path)
    for (const where of [() => false, ({ partition }) => partition % 2 === 0]) {
      assert.ok(fails(errorResponse(request, 41, { where })))
      assert.equal(paths(where).length > 0, paths().length > 0)
    }
  })
})

t.test('samples reach every field, null and tag', async (t) => {
  const wanted = (fields, version, path) =>
    fields
      .filter(({ versions }) => has(versions, version))
      .flatMap(({ name, nullableVersions, fields: inner = [] }) => [
        `${path}.${name}`,
        ...(has(nullableVersions, version) ? [`${path}.${name} null`] : []),
        ...wanted(inner, version, `${path}.${name}`),
      ])
  function strike(missing, value, path) {
    if (Array.isArray(value)) for (const item of value) strike(missing, item, path)
    else if (value === null) missing.delete(`${path} null`)
    else if (value && value !== 'AAAAAAAAAAAAAAAAAAAAAA') missing.delete(path)
    if (value?.constructor === Object) for (const key in value) strike(missing, value[key], `${path}.${key}`)
  }
  const unreached = PAIRS.flatMap(({ api, version }) =>
    [api.request, api.response].flatMap((message) => {
      const missing = new Set([
        ...wanted(fieldsOf(message), version, ''),
        ...(version >= message.firstFlexibleVersion ? ['.unknownTags'] : []),
      ])
      for (let seed = 0; seed < 300 && missing.size > 0; seed++) strike(missing, sample(message, version, seed), '')
      return [...missing].map((path) => `${message.name} v${version} ${path}`)
    }),
  )
  t.strictSame(unreached, [])
  t.strictSame(sample(apis[0].request, 9, 5), sample(apis[0].request, 9, 5), 'a seed repeats')
})
