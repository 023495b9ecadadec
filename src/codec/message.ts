import { MAX_REQUEST_ELEMENTS } from './budget.js'
import { show } from './describe.js'
import { readSettingsOf, type DecodeOptions } from './decode-options.js'
import { struct, type EncodeStruct } from './encode-structs.js'
import { DecodeError, EncodeError, invalidValue, within } from './errors.js'
import { writtenBytes } from './output.js'
import { beginPass, endPass, pass, type OuterPass } from './pass.js'
import { Reader, type ReadItem } from './reader.js'
import { mayHoldSecrets } from './secret-messages.js'
import { checkBytes } from './values.js'

/** The encoder and decoder of one message, at all its versions. `Value` is its decoded form. */
export interface MessageCodec<Value = object, Init = object> {
  /** The schema's name, such as `FetchRequest`. */
  readonly name: string
  readonly minVersion: number
  readonly maxVersion: number
  /** The first version with compact lengths and tagged fields, or `Infinity`. */
  readonly firstFlexibleVersion: number
  /**
   * The message alone, with no size or header, and just as Java writes it. So it drops every ignorable field that the
   * version lacks, also those for which `make` and the `encode` of a frame throw.
   */
  encode(init: Init, version: number): Uint8Array<ArrayBuffer>
  /** Bytes fields of the result are views into `bytes`. */
  decode(bytes: Uint8Array, version: number, options?: DecodeOptions): Value
}

/** Reads a message's fields at a version. With `isLast`, nothing may follow them. */
export type ReadFields<Value> = (reader: Reader, version: number, isLast: boolean) => Value

export type Quirks = <Value>(read: ReadFields<Value>) => ReadFields<Value>

/** What generated code says about a message. */
export interface CodecDefinition<Value, Init> {
  name: string
  minVersion: number
  maxVersion: number
  firstFlexibleVersion: number
  encode: EncodeStruct<Init, Value>
  read: ReadItem<Value>
  /** Only for a message that released software writes wrongly, so that other bundles lack that code. */
  quirks?: Quirks
}

/** A codec, with the steps that frames and payloads put together in their own ways. */
export class Message<Value, Init> implements MessageCodec<Value, Init> {
  readonly name: string
  readonly minVersion: number
  readonly maxVersion: number
  readonly firstFlexibleVersion: number
  readonly #definition: CodecDefinition<Value, Init>
  readonly #isSecret: boolean
  readonly #readFields: ReadFields<Value>

  constructor(definition: CodecDefinition<Value, Init>) {
    this.name = definition.name
    this.minVersion = definition.minVersion
    this.maxVersion = definition.maxVersion
    this.firstFlexibleVersion = definition.firstFlexibleVersion
    this.#definition = definition
    this.#isSecret = mayHoldSecrets(definition.name)
    const readFields: ReadFields<Value> = (reader, version, isLast) => {
      reader.enter(version, version >= this.firstFlexibleVersion)
      const value = definition.read(reader, version)
      if (isLast) reader.expectEnd()
      return value
    }
    this.#readFields = definition.quirks?.(readFields) ?? readFields
  }

  encode(init: Init, version: number): Uint8Array<ArrayBuffer> {
    const outer = this.begin(version, true, true, false)
    pass.dropsIgnorable = true
    try {
      this.run(init)
      return writtenBytes(false)
    } finally {
      endPass(outer)
    }
  }

  decode(bytes: Uint8Array, version: number, options?: DecodeOptions): Value {
    const byDefault = this.name.endsWith('Request') ? MAX_REQUEST_ELEMENTS : undefined
    return this.read(new Reader(checkBytes('bytes', bytes), 0, readSettingsOf(options), byDefault), version, true)
  }

  /** The decoded form. With either flag, the result is only for writing. */
  check(init: Init, version: number, keepsRecordParts: boolean, omitsAbsentFields = false): Value {
    const outer = this.begin(version, false, keepsRecordParts, omitsAbsentFields)
    try {
      return this.run(init)
    } finally {
      endPass(outer)
    }
  }

  /** The caller ends the pass. */
  begin(version: number, writes: boolean, keepsRecordParts: boolean, omitsAbsentFields: boolean): OuterPass {
    const flexible = this.checkVersion(version) >= this.firstFlexibleVersion
    const outer = beginPass(version, flexible, writes, keepsRecordParts, omitsAbsentFields)
    pass.isSecret = this.#isSecret
    return outer
  }

  run(init: Init): Value {
    try {
      return struct('', init, this.#definition.encode)
    } catch (error) {
      throw within(error, '', this.#subject(pass.version))
    }
  }

  checkVersion(version: number): number {
    if (this.has(version)) return version
    throw new EncodeError('UNSUPPORTED_VERSION', this.lacks(version), { path: 'version' })
  }

  read(reader: Reader, version: number, isLast: boolean): Value {
    if (!this.has(version)) throw new DecodeError('UNSUPPORTED_VERSION', this.lacks(version), reader.offset)
    try {
      return this.#readFields(reader, version, isLast)
    } catch (error) {
      throw within(error, '', this.#subject(version))
    }
  }

  has(version: number): boolean {
    return Number.isInteger(version) && version >= this.minVersion && version <= this.maxVersion
  }

  lacks(version: unknown): string {
    return `${this.name} has versions ${this.minVersion} to ${this.maxVersion}, and not ${show(version)}`
  }

  #subject(version: number): string {
    const [, api = this.name, kind = ''] = /^(.+)(Request|Response)$/.exec(this.name) ?? []
    return `${api} v${version} ${kind.toLowerCase()}`.trim()
  }
}

/** Generated code calls this. */
export function defineCodec<Value, Init>(definition: CodecDefinition<Value, Init>): MessageCodec<Value, Init> {
  return new Message(definition)
}

/** Only code from an earlier generator calls this, as it loads. */
export function defineMessage({ name }: { name: string }): never {
  throw invalidValue(name, 'this code is from an earlier generator: run `kafka-wire gen` again')
}

export function stepsOf<Value, Init>(codec: MessageCodec<Value, Init>): Message<Value, Init> {
  return codec as Message<Value, Init>
}
