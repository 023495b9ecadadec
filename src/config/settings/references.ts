// `${provider:path:key}` in a value, for the three config providers that come with Kafka.

import { readFileSync, realpathSync } from 'node:fs'
import { basename, isAbsolute, join, relative, sep } from 'node:path'
import { quote } from '../../codec/describe.js'
import { listOf } from './definition.js'
import { ConfigError } from './errors.js'
import { outsidePool } from './outside-pool.js'
import { parseProperties } from './properties.js'

const PROVIDERS = 'config.providers'
const USUAL_PROVIDERS = ['env', 'file', 'dir', 'directory', 'secrets']
const PACKAGE = 'org.apache.kafka.common.config.provider'
/** It also matches a reference that is not closed, so that the text is scanned only once. */
const REFERENCE = /\$\{([^}]*)(\}?)/g
/** Text of another shape may hold a secret, as the shell's `${env:NAME:-default}` does. */
const SAFE_TO_SHOW = /^[\w.-]+:(\w+|[^\s"':]*[/\\.][^\s"':]*:[\w.-]+)$/

function isInside(path: string, allowed: string): boolean {
  const way = relative(realpathSync(allowed), realpathSync(path))
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}

export class References {
  readonly #given: ReadonlyMap<string, unknown>
  readonly #markUsed: (key: string) => void
  readonly #providers: Set<string>
  readonly #files = new Map<string, Map<string, string>>()

  constructor(given: ReadonlyMap<string, unknown>, markUsed: (key: string) => void) {
    this.#given = given
    this.#markUsed = markUsed
    this.#providers = new Set(listOf(this.#setting(PROVIDERS)))
  }

  /** As in Java, a resolved value is not resolved again. Any other `${…}` stays, since a password may contain it. */
  resolve(key: string, text: string): string {
    return text.replace(REFERENCE, (reference, inner: string, closing: string) => {
      const [provider, ...parts] = inner.split(':')
      const isReference = this.#providers.has(provider) || USUAL_PROVIDERS.includes(provider)
      if (closing === '' || parts.length === 0 || !isReference) return reference
      const path = parts.length > 1 ? parts.shift()! : ''
      try {
        return outsidePool(() => this.#valueOf(provider, path, parts.join(':')))
      } catch (error) {
        const { code, message } = error as NodeJS.ErrnoException
        // Our own messages quote nothing that was read.
        const reason = error instanceof ConfigError ? message : `the file cannot be read (${code})`
        const shown = SAFE_TO_SHOW.test(inner) ? reference : `\${${provider}:…}`
        throw new ConfigError(`Cannot resolve ${quote(shown, 200)} in ${key}: ${reason}`, key)
      }
    })
  }

  #setting(key: string): string {
    this.#markUsed(key)
    return String((this.#given.get(key) as string | undefined) ?? '').trim()
  }

  #valueOf(provider: string, path: string, name: string): string {
    if (!this.#providers.has(provider)) throw new ConfigError(`${PROVIDERS} does not list ${provider}`)
    const prefix = `${PROVIDERS}.${provider}`
    switch (this.#setting(`${prefix}.class`)) {
      case `${PACKAGE}.EnvVarConfigProvider`:
        if (path !== '') throw new ConfigError('an environment variable has no path')
        return this.#variable(`${prefix}.param.allowlist.pattern`, name)
      case `${PACKAGE}.FileConfigProvider`:
        return this.#property(this.#allowed(prefix, path), name)
      case `${PACKAGE}.DirectoryConfigProvider`:
        if (basename(name) !== name) throw new ConfigError('it must name a file of the directory itself')
        return readFileSync(join(this.#allowed(prefix, path), name), 'utf8')
      default:
        throw new ConfigError(
          `${prefix}.class must be EnvVarConfigProvider, FileConfigProvider or DirectoryConfigProvider of ${PACKAGE}`,
        )
    }
  }

  #variable(patternKey: string, name: string): string {
    const pattern = this.#setting(patternKey)
    let allowed: RegExp
    try {
      // With `u`, syntax that only Java has is an error, and is not read as something else.
      allowed = new RegExp(`^(?:${this.#given.has(patternKey) ? pattern : '.*'})$`, 'u')
    } catch {
      throw new ConfigError(`${patternKey} is not a regular expression that JavaScript reads`)
    }
    if (!allowed.test(name)) throw new ConfigError(`${patternKey} does not allow it`)
    if (!Object.hasOwn(process.env, name)) throw new ConfigError('the environment variable is not set')
    return process.env[name]!
  }

  #allowed(prefix: string, path: string): string {
    if (path === '') throw new ConfigError('it needs a path and a key, with a colon between')
    const key = `${prefix}.param.allowed.paths`
    const allowed = listOf(this.#setting(key))!
    if (!allowed.every(isAbsolute)) throw new ConfigError(`each of ${key} must be absolute`)
    if (allowed.length > 0 && !allowed.some((root) => isInside(path, root)))
      throw new ConfigError(`${key} does not allow it`)
    return realpathSync(path)
  }

  #property(path: string, name: string): string {
    if (!this.#files.has(path)) this.#files.set(path, parseProperties(readFileSync(path)))
    const value = this.#files.get(path)!.get(name)
    if (value === undefined) throw new ConfigError('the file has no such key')
    return value
  }
}
