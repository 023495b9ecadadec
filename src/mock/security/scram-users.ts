import { SCRAM_MECHANISMS } from '../../facts/enums.js'
import { LEAST_ITERATIONS, MOST_ITERATIONS, scramCredential, type ScramCredential } from '../../req/scram.js'
import { storedScramCredential, type StoredScramCredential } from '../../server/sasl/scram.js'
import { refuseIf, type CheckCap } from '../refusal.js'

export type ScramName = keyof typeof SCRAM_MECHANISMS

interface Entry {
  iterations: number
  /** Salting takes milliseconds, which a mock's start should not. */
  make(): Promise<ScramCredential>
  stored?: Promise<StoredScramCredential>
}

const MAX_USERS = 100_000

export function checkIterations(iterations: number): void {
  const isOutOfRange = iterations < LEAST_ITERATIONS || iterations > MOST_ITERATIONS
  refuseIf(
    isOutOfRange,
    'UNACCEPTABLE_CREDENTIAL',
    `the iterations must be from ${LEAST_ITERATIONS} to ${MOST_ITERATIONS}`,
  )
}

/** The users who can log in with SCRAM. */
export class ScramUsers {
  readonly #byName = new Map<string, Map<ScramName, Entry>>()
  readonly #checkCap: CheckCap

  constructor(checkCap: CheckCap) {
    this.#checkCap = checkCap
  }

  get names(): string[] {
    return [...this.#byName.keys()]
  }

  describe(name: string): { mechanism: number; iterations: number }[] {
    return [...(this.#byName.get(name) ?? [])].map(([word, { iterations }]) => ({
      mechanism: SCRAM_MECHANISMS[word],
      iterations,
    }))
  }

  lookUp(name: string, mechanism: ScramName): Promise<StoredScramCredential> | undefined {
    const entry = this.#byName.get(name)?.get(mechanism)
    return entry && (entry.stored ??= entry.make().then(storedScramCredential))
  }

  setPassword(name: string, mechanism: ScramName, password: string): void {
    this.#set(name, mechanism, { iterations: LEAST_ITERATIONS, make: () => scramCredential(mechanism, password) })
  }

  upsert(name: string, mechanism: ScramName, given: Omit<ScramCredential, 'mechanism'>): void {
    const { iterations } = given
    refuseIf(given.saltedPassword.length === 0, 'UNKNOWN_SERVER_ERROR', 'the salted password is empty')
    // The request's bytes are views of its frame.
    const [salt, saltedPassword] = [given.salt, given.saltedPassword].map((bytes) => Uint8Array.from(bytes))
    this.#set(name, mechanism, {
      iterations,
      make: () => Promise.resolve({ mechanism, iterations, salt, saltedPassword }),
    })
  }

  has(name: string, mechanism: ScramName): boolean {
    return this.#byName.get(name)?.has(mechanism) ?? false
  }

  delete(name: string, mechanism: ScramName): void {
    const entries = this.#byName.get(name)
    entries?.delete(mechanism)
    if (entries?.size === 0) this.#byName.delete(name)
  }

  #set(name: string, mechanism: ScramName, entry: Entry): void {
    const isFull = this.#byName.size >= MAX_USERS && !this.#byName.has(name)
    this.#checkCap(isFull, `${MAX_USERS} users`)
    this.#byName.set(name, (this.#byName.get(name) ?? new Map<ScramName, Entry>()).set(mechanism, entry))
  }
}
