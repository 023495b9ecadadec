// One broker's settings as they were written, and which of them have been read.

import { isUtf8 } from 'node:buffer'
import { readFileSync } from 'node:fs'
import { kindOf, quote } from '../../codec/describe.js'
import { invalidValue } from '../../codec/errors.js'
import { checkObject } from '../../codec/values.js'
import { listOf, printableValue } from '../../config/settings/definition.js'
import { ConfigError, badSetting } from '../../config/settings/errors.js'
import { outsidePool } from '../../config/settings/outside-pool.js'
import { parseProperties } from '../../config/settings/properties.js'
import { References } from '../../config/settings/references.js'
import { BROKER_CONFIG_DEF, KAFKA_3_BROKER_CHANGES } from '../configs/config-defs.js'
import { keyOf, parseValue, type ConfigKey } from '../configs/config-key.js'
import { attempt } from '../refusal.js'

/** The path of a broker's `server.properties`, or its keys and values. */
export type BrokerProperties =
  string | URL | Readonly<Record<string, string | number | boolean>> | ReadonlyMap<string, string | number | boolean>

export interface IgnoredProperty {
  /** It is `[hidden]` if it may be part of a password. */
  key: string
  reason: string
}

/** A file may be that of Kafka 4 or of Kafka 3. */
export function definitionOf(key: string): ConfigKey | undefined {
  return (
    keyOf(BROKER_CONFIG_DEF, key) ??
    (Object.hasOwn(KAFKA_3_BROKER_CHANGES, key) ? KAFKA_3_BROKER_CHANGES[key]! : undefined)
  )
}

export const isPath = (source: unknown): source is string | URL => typeof source === 'string' || source instanceof URL

/** Kafka reads even UTF-8 as Latin-1, which decides what a password or a principal must match. */
function parseAsKafka(bytes: Buffer): Map<string, string> {
  const isUnmarkedUtf8 = isUtf8(bytes) && !bytes.includes(0) && !bytes.toString().startsWith('\ufeff')
  return parseProperties(isUnmarkedUtf8 ? bytes.toString('latin1') : bytes)
}

function readEntries(path: string | URL): Map<string, string> {
  try {
    return outsidePool(() => parseAsKafka(readFileSync(path)))
  } catch (error) {
    if (error instanceof ConfigError) throw error
    throw new ConfigError(`the file cannot be read (${(error as NodeJS.ErrnoException).code})`)
  }
}

function entriesOf(source: BrokerProperties): Map<string, string> {
  // The text may hold passwords, so it must not be quoted as a path.
  if (typeof source === 'string' && /\n|\.\w+ *=|^listeners *=/.test(source))
    throw invalidValue('properties', 'a string is a path: give a text as parseProperties(text), of kafka-wire/config')
  if (isPath(source)) return readEntries(source)
  if (ArrayBuffer.isView(source)) throw invalidValue('properties', 'give bytes as parseProperties(bytes)')
  const entries = source instanceof Map ? [...source] : Object.entries(checkObject('properties', source))
  return new Map(
    (entries as [string, unknown][]).map(([key, value]) => {
      if (['string', 'number', 'boolean'].includes(typeof value)) return [key, String(value)]
      throw invalidValue(`properties[${quote(key)}]`, `${kindOf(value)} is not a string, a number or a boolean`)
    }),
  )
}

export class BrokerFile {
  /** With references such as `${env:NAME}` as they stand. */
  readonly written: ReadonlyMap<string, string>
  /** What has no effect, or only a part of its effect. */
  readonly ignored: IgnoredProperty[] = []
  readonly #used = new Set<string>()
  readonly #references: References

  constructor(source: BrokerProperties) {
    this.written = entriesOf(source)
    this.#references = new References(this.written, (key) => this.markUsed(key))
  }

  get unused(): string[] {
    return [...this.written.keys()].filter((key) => !this.#used.has(key))
  }

  markUsed(key: string): void {
    this.#used.add(key)
  }

  /** Undefined if it is not set. The value must have the type that Kafka gives the key. */
  get(key: string): string | undefined {
    this.markUsed(key)
    const written = this.written.get(key)
    if (written === undefined) return undefined
    const text = this.#references.resolve(key, written).trim()
    const { type = 'string' } = definitionOf(key) ?? {}
    if (attempt(() => void parseValue(key, { type }, text)).errorMessage !== null)
      throw this.invalid(key, `it must be of the type ${type}`)
    return text
  }

  /** Kafka's default counts where it is not set. */
  list(key: string): string[] {
    return listOf(this.get(key) ?? definitionOf(key)?.default ?? '')!
  }

  /** The error shows the value only where that cannot be a secret. */
  invalid(key: string, rule: string): ConfigError {
    const { type = 'password' } = definitionOf(key) ?? {}
    const written = this.written.get(key)
    const isShown = written !== undefined && type !== 'password' && !written.includes('=')
    return badSetting(key, isShown ? printableValue('string', written) : undefined, rule)
  }
}
