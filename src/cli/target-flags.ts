// The flags that `serve` and `proxy` share.

import type { TlsOptions } from 'node:tls'
import { InvalidArgumentError, type Command } from 'commander'
import { nearest, quote } from '../codec/describe.js'
import { EncodeError } from '../codec/errors.js'
import { fileText } from '../codec/file-text.js'
import { messageOf } from '../common/message-of.js'
import { waitAtMost } from '../common/timers.js'
import { ErrorCode, type ErrorName } from '../schemas/errors.js'
import { checkInjection, type Injection } from '../target/inject.js'
import type { Target, TargetEvent, TargetOptions } from '../target/target.js'
import { findApi, integer, jsonFlag, repeatable, secretsFlag, type OutputFlags } from './arguments.js'
import { budget, budgetFlag } from './budget.js'
import { ExchangePrinter } from './exchange-printer.js'
import { readFile } from './input.js'
import { stopSignal } from './stop-signal.js'
import { UsageError } from './usage-error.js'

export interface TargetFlags extends OutputFlags {
  host: string
  advertisedHost?: string
  tlsCert?: string
  tlsKey?: string
  tlsClientCa?: string
  inject?: Injection[]
  record?: string
  quiet?: boolean
  /** For controls that read them. */
  keepsRequests?: boolean
}

function errorCodeOf(text: string): number {
  if (/^-?\d+$/.test(text)) return Number(text)
  const name = text.toUpperCase()
  if (Object.hasOwn(ErrorCode, name)) return ErrorCode[name as ErrorName]
  const meant = nearest(name, Object.keys(ErrorCode))
  throw new Error(`no error is called ${quote(text)}${meant ? `; did you mean ${meant}?` : ''}`)
}

const count = integer(0, 0x7fffffff)

/** What stands before and after the first `=`, or nothing if there is none. */
const halvesOf = (text: string): string[] =>
  /^([^=]*)=(.*)$/s
    .exec(text)
    ?.slice(1)
    .map((half) => half.trim()) ?? []

/** `PATH=VALUE`, where the value is null, a boolean, a number, raw bytes as 0x and hex, or text, which may be in quotes. */
function changeOf(text: string): Injection['tamper'] {
  const [path, value] = halvesOf(text)
  if (path === undefined) throw new Error('write tamper=PATH=VALUE, with a path that `decode --explain` shows')
  if (value.startsWith('0x')) {
    if (!/^0x([\da-f]{2})*$/i.test(value)) throw new Error(`${quote(value)} is not whole bytes in hex`)
    return { [path]: { raw: Buffer.from(value.slice(2), 'hex') } }
  }
  if (/^-?\d+$/.test(value)) return { [path]: Number.isSafeInteger(Number(value)) ? Number(value) : BigInt(value) }
  return { [path]: /^(null|true|false|".*"|-?\d+\.\d+)$/.test(value) ? (JSON.parse(value) as string) : value }
}

const FAULT_PARTS: Record<string, (text: string) => Partial<Injection>> = {
  error: (text) => ({ error: errorCodeOf(text) }),
  'throttle-ms': (text) => ({ throttleMs: count(text) }),
  'delay-ms': (text) => ({ delayMs: count(text) }),
  drop: (text) => ({ drop: text as Injection['drop'] }),
  tamper: (text) => ({ tamper: changeOf(text) }),
  cut: (text) => ({ cut: integer(-0x80000000, 0x7fffffff)(text) }),
  topic: (topic) => ({ topic }),
  partition: (text) => ({ partition: count(text) }),
  times: (text) => ({ times: text === 'always' ? Infinity : count(text) }),
}

export function injectionOf(text: string): Injection {
  const [api, ...parts] = text.split(',').map((part) => part.trim())
  const injection: Injection = { api: findApi(api) }
  for (const part of parts) {
    const [name = '', value] = halvesOf(part)
    if (!Object.hasOwn(FAULT_PARTS, name) || (name !== 'tamper' && value.includes('=')))
      throw new Error(`${quote(part)} is not NAME=VALUE, with one of ${Object.keys(FAULT_PARTS).join(', ')}`)
    const parsed = FAULT_PARTS[name](value)
    if (name === 'tamper') parsed.tamper = { ...injection.tamper, ...parsed.tamper }
    else if (Object.keys(parsed)[0] in injection) throw new Error(`${name} comes twice`)
    Object.assign(injection, parsed)
  }
  checkInjection(injection)
  return injection
}

function parseInjection(text: string): Injection {
  try {
    return injectionOf(text)
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error).replaceAll('Ms', '-ms'))
  }
}

export function addTargetFlags(command: Command): Command {
  return command
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .option('--advertised-host <host>', 'what clients are told to dial; by default --host')
    .option('--tls-cert <file>', 'serve TLS with this PEM certificate and its chain')
    .option('--tls-key <file>', 'its unencrypted PEM key, if that is not in the same file')
    .option('--tls-client-ca <file>', 'require client certificates from this PEM authority')
    .option(
      '--inject <fault>',
      'API,NAME=VALUE,… with error, throttle-ms, delay-ms, drop, tamper=PATH=VALUE or cut, and topic, partition or times; may be repeated',
      repeatable(parseInjection),
    )
    .option('--record <file>', 'write all traffic to this new pcapng file, without secrets unless --secrets is given')
    .option('--quiet', 'print no exchanges')
    .addOption(budgetFlag())
    .addOption(jsonFlag())
    .addOption(secretsFlag())
}

function readPem(flag: string, path: string, label: string): string {
  const errorOf = (problem: string): Error => new UsageError(`${flag}: ${quote(path, 200)} ${problem}`)
  const noPem = `has no PEM ${label.toLowerCase()}`
  // PEM is ASCII, and the text around it may be in any encoding.
  const text = fileText(
    readFile(path),
    () => errorOf(`${noPem}: it is binary, or in another encoding than UTF-8`),
    (bytes) => String(Buffer.from(bytes)),
  )
  if (!text.includes(`${label}-----`)) throw errorOf(noPem)
  return text
}

function tlsOf({ tlsCert, tlsKey, tlsClientCa }: TargetFlags): TlsOptions | undefined {
  if (tlsCert === undefined) {
    if ((tlsKey ?? tlsClientCa) !== undefined) throw new UsageError('give --tls-cert too')
    return undefined
  }
  const cert = readPem('--tls-cert', tlsCert, 'CERTIFICATE')
  const key = readPem(
    tlsKey === undefined ? '--tls-key is not given, and --tls-cert' : '--tls-key',
    tlsKey ?? tlsCert,
    'PRIVATE KEY',
  )
  if (key.includes('ENCRYPTED')) throw new UsageError('the key is encrypted: decrypt it with `openssl pkey`')
  if (tlsClientCa === undefined) return { cert, key }
  return { cert, key, ca: readPem('--tls-client-ca', tlsClientCa, 'CERTIFICATE'), requestCert: true }
}

/** Starts a mock or a proxy as the flags say, and prints its exchanges until Ctrl-C, or until `control` settles. */
export async function runTarget<Started extends Target>(
  name: string,
  flags: TargetFlags,
  start: (options: TargetOptions, tls: TlsOptions | undefined) => Promise<Started>,
  control?: (target: Started) => Promise<void>,
  stop = (target: Started): Promise<void> => target.close(),
): Promise<void> {
  const { host, advertisedHost, record, secrets: recordSecrets, inject = [] } = flags
  const tls = tlsOf(flags)
  const printer = new ExchangePrinter(flags)
  let requests: Target['requests'] = []
  const onEvent = (event: TargetEvent): void => {
    // They are kept for tests to look at, and here would only fill the heap.
    requests.length = 0
    try {
      printer.print(event)
    } catch (error) {
      printer.note(`an exchange passed that cannot be shown: ${messageOf(error)}`)
    }
  }
  const target = await start(
    { maxElements: budget.maxElements, host, advertisedHost, record, recordSecrets, onEvent },
    tls,
  ).catch((error: unknown) => Promise.reject(error instanceof EncodeError ? new UsageError(error.message) : error))
  if (!flags.keepsRequests) requests = target.requests
  for (const injection of inject) target.inject(injection)
  const stopped = stopSignal()
  printer.note(`The ${name} is at ${target.bootstrapServers}. Ctrl-C stops it.`)
  await waitAtMost(Infinity, stopped, control?.(target))
  if (control) process.stdin.destroy()
  await stop(target).catch((error: unknown) => {
    printer.note(`error: ${messageOf(error)}`)
    process.exitCode = 1
  })
  // A write that nobody reads would keep the process alive.
  if (!(await printer.end())) process.exit()
}
