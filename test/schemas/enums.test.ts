import { readdirSync } from 'node:fs'
import * as root from 'kafka-wire'
import { ACL_OPERATIONS, COMPRESSION_TYPES, encodeBatch, operationsOf, wordOf } from 'kafka-wire'
import t from 'tap'
import { COMPRESSION_NAMES } from '../../src/codec/compression/codec.js'
import { API_KEY_FIELDS, BIT_FIELDS, ENUM_FIELDS, enumOf } from '../../src/facts/enum-fields.js'
import * as tables from '../../src/facts/enums.js'

const flat = (fields) => fields.flatMap((field) => [field, ...flat(field.fields ?? [])])

/** Each field of each message, as `[message, field]`. */
async function allFields() {
  const files = ['fields', 'payloads/fields'].flatMap((folder) =>
    readdirSync(`src/schemas/${folder}`)
      .filter((file) => file !== 'index.ts')
      .map((file) => `../../src/schemas/${folder}/${file.replace(/ts$/, 'js')}`),
  )
  const modules = await Promise.all(files.map((file) => import(file)))
  return modules
    .flatMap((module) => Object.entries(module))
    .flatMap(([name, fields]) => flat(fields).map((field) => [name.replace(/Fields$/, ''), field]))
}

const fields = await allFields()
const pathOf = ([message, { name }]) => `${message}.${name}`
const ties = [...Object.values(ENUM_FIELDS).flat(), ...BIT_FIELDS, ...API_KEY_FIELDS]

/** Kafka uses an int8 for little else. Among the wider types, the name tells. */
const looksLikeEnum = ({ name, type }) =>
  type === 'int8' ||
  (/^u?int(16|32)$/.test(type) &&
    /(type|state|status|code|mode|level|protocol|source|operation|mechanism|flag|attribute|key|ack|kind|reason|result)(e?s)?$/i.test(
      name,
    ))

const NO_ENUMS = {
  'the level of a feature counts its versions': /\.(featureLevel|(min|max)VersionLevel)$/,
  'it is the level of the feature transaction.version': /^WriteTxnMarkersRequest\.transactionVersion$/,
}

t.test('each tie is to fields that exist and hold integers, and no field has two', async (t) => {
  const typesAt = (tie) => fields.filter((entry) => pathOf(entry) === tie).map(([, { type }]) => type)
  t.strictSame(
    ties.filter((tie) => !/^(int\d+)(,\1)*$/.test(typesAt(tie).join())),
    [],
  )
  t.equal(new Set(ties).size, ties.length)
})

t.test('a field that looks like an enumeration has a table or a reason', async (t) => {
  const untied = fields
    .filter(([message, field]) => looksLikeEnum(field) && enumOf(message, field.name) === undefined)
    .map(pathOf)
  const patterns = Object.values(NO_ENUMS)
  t.strictSame(
    untied.filter((path) => !patterns.some((pattern) => pattern.test(path))),
    [],
  )
  for (const [reason, pattern] of Object.entries(NO_ENUMS))
    t.ok(
      untied.some((path) => pattern.test(path)),
      reason,
    )
})

t.test('each table is exported, and has one word for a number', async (t) => {
  for (const [name, table] of Object.entries(tables)) {
    t.strictSame(root[name], table, name)
    t.strictSame(
      Object.values(table).map((number) => wordOf(table, number)),
      Object.keys(table),
    )
  }
})

t.test("a batch's attributes number the codecs as the table does", async (t) => {
  t.strictSame(Object.fromEntries(COMPRESSION_NAMES.map((name, index) => [name, index])), COMPRESSION_TYPES)
  t.equal(encodeBatch([{}], { compression: 'lz4' })[22], COMPRESSION_TYPES.lz4)
})

t.test('a number from a newer broker stays a number', async (t) => {
  t.strictSame([wordOf(ACL_OPERATIONS, 4), wordOf(ACL_OPERATIONS, 99)], ['write', 99])
  t.strictSame(operationsOf((1 << 3) | (1 << 8) | (1 << 20)), ['read', 'describe', 20])
  t.strictSame([operationsOf(0), operationsOf(-0x80000000)], [[], null], 'none, and left out')
})
