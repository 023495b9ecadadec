import { MAX_REQUEST_ELEMENTS } from './budget.js'
import { readSettingsOf, type DecodeOptions } from './decode-options.js'
import { show } from './describe.js'
import { DecodeError, EncodeError, within } from './errors.js'
import { AS_JAVA_WRITES, Filler, TO_MAKE, type Fill, type FillRules } from './filler.js'
import type { Quirks } from './quirks.js'
import { Reader, type ReadItem } from './reader.js'
import { mayHoldSecrets } from './secret-messages.js'
import { checkBytes, isInt32 } from './values.js'
import { Writer } from './writer.js'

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

/** What generated code says about a message. */
export interface CodecDefinition<Value, Init> {
  name: string
  minVersion: number
  maxVersion: number
  firstFlexibleVersion: number
  /** Called at the message's first use. */
  functions: () => MessageFunctions<Value, Init>
}

export interface MessageFunctions<Value, Init> {
  fill: Fill<Init, Value>
  /** A faster `fill`, which takes an `Init` too. Its errors name no field. */
  copy?: Fill<Value, Value>
  /** Gives the position after what it wrote. */
  write: (writer: Writer, at: number, value: Value) => number
  /** `write` takes an `Init` too: it tests each value in line, and fills only a struct that is unusual. */
  writesInits?: true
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
  private readonly makeFunctions: () => MessageFunctions<Value, Init>
  private madeFunctions: MessageFunctions<Value, Init> | undefined = undefined
  private isSecret: boolean | undefined = undefined

  constructor(definition: CodecDefinition<Value, Init>) {
    this.name = definition.name
    this.minVersion = definition.minVersion
    this.maxVersion = definition.maxVersion
    this.firstFlexibleVersion = definition.firstFlexibleVersion
    this.makeFunctions = definition.functions
  }

  private get functions(): MessageFunctions<Value, Init> {
    return (this.madeFunctions ??= this.makeFunctions())
  }

  encode(init: Init, version: number): Uint8Array<ArrayBuffer> {
    return this.write(this.openWriter(version, AS_JAVA_WRITES), 0, init).takeBytes()
  }

  decode(bytes: Uint8Array, version: number, options?: DecodeOptions): Value {
    const byDefault = this.name.endsWith('Request') ? MAX_REQUEST_ELEMENTS : undefined
    return this.read(new Reader(checkBytes('bytes', bytes), 0, readSettingsOf(options), byDefault), version, true)
  }

  /** Checks a body, and gives its decoded form. */
  fill(init: Init, version: number, rules = TO_MAKE): Value {
    this.checkVersion(version)
    const { copy } = this.functions
    if (copy === undefined || init === undefined) return this.fillByName(init, version, rules)
    try {
      return copy(new Filler(rules, version), init as unknown as Value, version)
    } catch (error) {
      throw this.locate(error, init, version, rules)
    }
  }

  openWriter(version: number, rules: FillRules, clientId?: string | null): Writer {
    const flexible = this.checkVersion(version) >= this.firstFlexibleVersion
    return Writer.open(version, flexible, rules, (this.isSecret ??= mayHoldSecrets(this.name)), clientId)
  }

  /** Checks a body, and writes it from `at` on. */
  write(writer: Writer, at: number, init: Init): Writer {
    const { functions } = this
    const { version, rules } = writer
    const isAsGiven = functions.writesInits === true && init !== undefined
    const value = isAsGiven ? (init as unknown as Value) : this.fill(init, version, rules)
    try {
      writer.fieldBytes = functions.write(writer, at, value)
      return writer
    } catch (error) {
      throw this.locate(error, init, version, rules)
    }
  }

  checkVersion(version: number): number {
    if (this.has(version)) return version
    throw new EncodeError('UNSUPPORTED_VERSION', this.lacks(version), { path: 'version' })
  }

  read(reader: Reader, version: number, isLast: boolean): Value {
    if (!this.has(version)) throw new DecodeError('UNSUPPORTED_VERSION', this.lacks(version), reader.offset)
    const { quirks } = this.functions
    try {
      return quirks === undefined ? this.readFields(reader, version, isLast) : quirks(this, reader, version, isLast)
    } catch (error) {
      throw within(error, '', this.subject(version))
    }
  }

  /** With `isLast`, nothing may follow them. */
  readFields(reader: Reader, version: number, isLast: boolean): Value {
    reader.enter(version, version >= this.firstFlexibleVersion)
    const value = this.functions.read(reader, version)
    if (isLast) reader.expectEnd()
    return value
  }

  has(version: number): boolean {
    return isInt32(version) && version >= this.minVersion && version <= this.maxVersion
  }

  lacks(version: unknown): string {
    return `${this.name} has versions ${this.minVersion} to ${this.maxVersion}, and not ${show(version)}`
  }

  private fillByName(init: Init, version: number, rules: FillRules): Value {
    try {
      return new Filler(rules, version).fieldsOf(init === undefined ? ({} as Init) : init, this.functions.fill)
    } catch (error) {
      throw within(error, '', this.subject(version))
    }
  }

  /** Copying and writing carry no names along. Filling meets the same fault, and throws an error that says where it is. */
  private locate(error: unknown, init: Init, version: number, rules: FillRules): unknown {
    this.fillByName(init, version, rules)
    return within(error, '', this.subject(version))
  }

  private subject(version: number): string {
    const [, api = this.name, kind = ''] = /^(.+)(Request|Response)$/.exec(this.name) ?? []
    return `${api} v${version} ${kind.toLowerCase()}`.trim()
  }
}

/** Generated code calls this. */
export function defineCodec<Value, Init>(definition: CodecDefinition<Value, Init>): MessageCodec<Value, Init> {
  return new Message(definition)
}

export function stepsOf<Value, Init>(codec: MessageCodec<Value, Init>): Message<Value, Init> {
  return codec as Message<Value, Init>
}
