import { toJson } from 'kafka-wire/inspect'
import { fieldsOf } from 'kafka-wire/schemas'

function ownFields(fields, json, version) {
  if (Array.isArray(json)) return json.map((item) => ownFields(fields, item, version))
  if (json === null || fields === undefined) return json
  const own = fields.filter(({ versions: [min, max] }) => min <= version && version <= max)
  const entries = own.map(({ name, fields: inner }) => [name, ownFields(inner, json[name], version)])
  return { ...Object.fromEntries(entries), ...(json.unknownTags && { unknownTags: json.unknownTags }) }
}

/** What the commands must print: `toJson` without the fields that the version lacks. */
export const versionJson = (message, version, body) => ownFields(fieldsOf(message), toJson(message, body), version)
