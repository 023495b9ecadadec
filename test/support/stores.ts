// A folder of certificates, and the tools that put them into key stores.

import { execFileSync, spawn } from 'node:child_process'
import { createPrivateKey } from 'node:crypto'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'

export const KEY_KINDS = { rsa: 'rsa:2048', ec: 'ec -pkeyopt ec_paramgen_curve:P-256', ed25519: 'ed25519' }

/**
 * `root` signs `server` and `middle`, which signs a client for each of `KEY_KINDS`. `other` signs nothing. Each has a
 * `.key`, the same as `.der`, a `.crt` and a `.chain`.
 */
export class StoreWorkshop {
  #folder = mkdtempSync(join(tmpdir(), 'stores-'))
  #java
  #answers
  #count = 0

  constructor(t) {
    const judge = resolve('test/support/stores-judge.java')
    this.#java = spawn('java', [judge], { cwd: this.#folder, stdio: ['pipe', 'pipe', 'inherit'] })
    this.#answers = createInterface(this.#java.stdout)[Symbol.asyncIterator]()
    t.teardown(() => {
      this.#java.stdin.end()
      rmSync(this.#folder, { recursive: true })
    })
    this.#certify('root', KEY_KINDS.rsa)
    this.#certify('other', KEY_KINDS.ed25519)
    this.#certify('middle', KEY_KINDS.ec, 'root')
    this.#certify('server', KEY_KINDS.ec, 'root', '-addext subjectAltName=IP:127.0.0.1')
    for (const [name, kind] of Object.entries(KEY_KINDS))
      this.#certify(name, kind, 'middle', '-addext basicConstraints=CA:FALSE')
  }

  #certify(name, kind, issuer?, extensions = '') {
    const signer = issuer ? `-CA ${issuer}.crt -CAkey ${issuer}.key` : ''
    const files = `-keyout ${name}.key -out ${name}.crt`
    this.run(`openssl req -x509 -nodes -newkey ${kind} -subj /CN=${name} ${files} ${signer} ${extensions}`)
    this.write(`${name}.der`, createPrivateKey(this.read(`${name}.key`)).export({ type: 'pkcs8', format: 'der' }))
    this.write(`${name}.chain`, `${this.read(`${name}.crt`)}${issuer ? this.read(`${issuer}.chain`) : ''}`)
  }

  run(command, ...more) {
    const [program, ...words] = command.split(' ').filter(Boolean)
    execFileSync(program, [...words, ...more], { cwd: this.#folder, stdio: 'pipe' })
  }

  path(name) {
    return resolve(this.#folder, name)
  }

  read(name) {
    return readFileSync(this.path(name))
  }

  write(name, bytes) {
    writeFileSync(join(this.#folder, name), bytes)
  }

  /** An undefined word is a password that is not given. */
  async askJava(...words) {
    this.#java.stdin.write(`${words.map((word) => word ?? '(none)').join('\t')}\n`)
    return JSON.parse((await this.#answers.next()).value)
  }

  /** As with Kafka's default type, JKS, Java finds out by itself that a store is PKCS12. */
  stored(file, password, type = 'JKS') {
    return { file, password, type, bytes: this.read(file) }
  }

  async byJava(type, password, ...entries) {
    const file = `store-${this.#count++}`
    const { error } = await this.askJava('write', type, file, password, ...entries.flat())
    if (error) throw new Error(error)
    return this.stored(file, password, type === 'JCEKS' ? type : 'JKS')
  }

  byOpenssl(password, options) {
    const file = `store-${this.#count++}`
    this.run(`openssl pkcs12 -export -out ${file} ${options} -passout`, `pass:${password ?? ''}`)
    return this.stored(file, password)
  }
}

// The entries and settings of `byJava`.
export const trustedEntry = (name, alias = name) => ['certificate', alias, `${name}.crt`]
export const keyEntry = (name, password) => ['key', name, `${name}.chain`, `${name}.der`, password]
export const secretEntry = ['secret', 'secret']
export const properties = (values) => Object.entries(values).flatMap((pair) => ['property', ...pair])
