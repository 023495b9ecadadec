import t from 'tap'
import { generate } from '../../src/gen/generate.js'
import { mergeReleases } from '../../src/gen/merge.js'
import { parseSchema } from '../../src/gen/parse.js'
import { utf8 } from '../support/bytes.js'

const OPTIONS = { runtime: 'kafka-wire/runtime', withAbout: false }
const field = (more) => ({ name: 'Size', type: 'int8', versions: '0+', ...more })
const schema = (more, file = 'a.json') => ({
  file,
  json: { name: 'Note', type: 'data', validVersions: '0-2', flexibleVersions: '1+', ...more },
})
const refuses = (t, schemas, message) =>
  t.throws(() => generate(schemas, OPTIONS), { name: 'SchemaError', message }, String(message))

t.test('a bad field is named, with its file', async (t) => {
  const cases = [
    [{ type: 'int33' }, /unknown type 'int33'; did you mean int32/],
    [{ type: '[][]int8' }, /unknown type/],
    [{ type: 'Missing' }, /the struct Missing has no fields/],
    [{ type: 'Outer' }, /contains itself/],
    [{ type: 'Outer', fields: [] }, /defined twice/],
    [{ type: '[]records' }, /cannot hold records/],
    [{ fields: [] }, /cannot have fields/],
    [{ type: undefined }, /type is missing/],
    [{ versions: undefined }, /versions is missing/],
    [{ versions: '2-1' }, /versions is '2-1'/],
    [{ versions: '0-' }, /N, N-M, N\+ or none/],
    [{ nullableVersions: '0+' }, /int8 cannot be nullable/],
    [{ nullableVersion: '0+' }, /did you mean nullableVersions/],
    [{ default: '128' }, /does not fit the type int8/],
    [{ default: '1; process.exit()' }, /does not fit/],
    [{ type: 'int64', default: 2 ** 60 }, /in quotes/],
    [{ type: 'uuid', default: 'x' }, /does not fit/],
    [{ type: 'string', nullableVersions: '1+', default: 'null' }, /all versions must be nullable/],
    [{ type: '[]int8', default: '1' }, /only default/],
    [{ tag: 0 }, /needs taggedVersions/],
    [{ taggedVersions: '1+' }, /tag is missing/],
    [{ taggedVersions: '1+', tag: -1 }, /whole number/],
    [{ taggedVersions: '1', tag: 0 }, /N\+ or none/],
    [{ taggedVersions: '0+', tag: 0 }, /version 0, which is not flexible/],
    [{ flexibleVersions: 'none' }, /only a string or bytes/],
    [{ ignorable: 'yes' }, /true or false/],
  ]
  for (const [more, pattern] of cases) {
    const outer = field({ name: 'Outer', type: '[]Outer', fields: [field(more)] })
    refuses(t, [schema({ fields: [outer] })], new RegExp(`^a\\.json: Outer\\.Size: .*${pattern.source}`))
  }
  refuses(t, [schema({ fields: [field(), field({ name: 'size' })] })], /size: the name is used twice/)
  const tagged = { taggedVersions: '1+', tag: 0 }
  refuses(t, [schema({ fields: [field(tagged), field({ ...tagged, name: 'B' })] })], /B: tag 0 is also that of size/)
  for (const name of ['a b', "x'); evil('", '__proto__', 'ToString', 'UnknownTags', '\x1b[2J']) {
    refuses(t, [schema({ fields: [field({ name })] })], /^a\.json: [ -~]+$/)
  }
})

t.test('a bad message is named by its file', async (t) => {
  const request = (more, file) => schema({ name: 'PingRequest', type: 'request', apiKey: 1, ...more }, file)
  const response = (more) => request({ name: 'PingResponse', type: 'response', ...more }, 'b.json')
  refuses(t, [schema({ name: '../Note' })], /a.json: name/)
  refuses(t, [schema({ name: 'Map' })], /also used by the generated code/)
  refuses(t, [schema({ validVersions: '0+' })], /needs a last version/)
  refuses(t, [schema({ flexibleVersions: undefined })], /flexibleVersions is missing/)
  refuses(t, [schema({ fields: {} })], /must be a list/)
  refuses(t, [schema({}), schema({ name: 'NOTE' }, 'b.json')], /b.json: the name NOTE is also used by a.json/)
  refuses(t, [schema({}), schema({ name: 'NoteInit' }, 'b.json')], /b.json: the name NoteInit is also used by a.json/)
  refuses(t, [request()], /a.json: there is no response with apiKey 1/)
  refuses(t, [request({ apiKey: undefined })], /apiKey is missing/)
  refuses(t, [request(), request({}, 'c.json'), response()], /apiKey 1 is also that of c.json/)
  refuses(t, [request(), response({ validVersions: '0' })], /validVersions differ from b.json/)
  refuses(t, [request(), response({ name: 'PongResponse' })], /named PongResponse/)
})

t.test('files as editors save them', async (t) => {
  const text = '// é\r\n{ "name": "a // é", /* b */ "list": [1,], }\r\n'
  const utf16 = Buffer.from(`\ufeff${text}`, 'utf16le')
  for (const bytes of [utf8(text), utf8(`\ufeff${text}`), utf16, Buffer.from(utf16).swap16()]) {
    t.same(parseSchema('a.json', bytes).json, { name: 'a // é', list: [1] })
  }
  t.throws(() => parseSchema('a.json', utf8('{\n  "a": 1\n  "b": 2 }')), {
    message: 'a.json: bad JSON at line 3, column 3: comma expected',
  })
  t.throws(() => parseSchema('a.json', Buffer.from(text, 'latin1')), { message: /^a\.json: it is not UTF-8/ })
  t.throws(() => parseSchema('a.json', utf16.subarray(2)), { message: /UTF-16 without a byte-order mark/ })
  t.throws(() => parseSchema('a.json', utf8('[]')), /one JSON object/)
})

t.test('releases that disagree on a restored version are not merged', async (t) => {
  const merge = (older) => () =>
    mergeReleases([schema({ validVersions: '1-2', fields: [field()] })], [schema({ fields: [field(older)] })])
  t.equal(merge({})()[0].json.validVersions, '0-2')
  t.throws(merge({ name: 'Weight' }), /Weight: renamed/)
  t.throws(merge({ versions: '1+' }), /Size: the two releases disagree on versions/)
})
