import type { Api } from '../codec/api.js'
import { show } from '../codec/describe.js'
import { EncodeError, invalidValue } from '../codec/errors.js'
import { stepsOf } from '../codec/message.js'
import type { Versions } from '../frame/versions.js'

/** One version, or what a broker speaks, from which a builder takes the highest that can carry its arguments. */
export type VersionChoice = number | Versions

/** Narrows the versions of an API by what a builder's arguments need, and then picks one. */
export class VersionChooser {
  private readonly api: Api
  private readonly choice: VersionChoice
  private min: number
  private max: number
  private minPath = ''
  private minCause = ''
  private maxPath = ''
  private maxCause = ''

  constructor(api: Api, choice: VersionChoice) {
    if (typeof choice !== 'number' || !stepsOf(api.request).has(choice)) checkOtherChoice(api, choice)
    this.api = api
    this.choice = choice
    this.min = api.minVersion
    this.max = api.maxVersion
  }

  /** Undefined where the caller gave a number. */
  get versions(): Versions | undefined {
    return typeof this.choice === 'number' ? undefined : this.choice
  }

  /** If it `applies`, the argument at `path` needs `version` or a later one. `what` starts that sentence. */
  from(version: number, path: string, applies: boolean, what?: string): this {
    // Most do not apply, and so short a method is inlined.
    return applies ? this.raise(version, path, what) : this
  }

  upTo(version: number, path: string, applies: boolean, what = 'this'): this {
    if (applies && version < this.max) {
      this.max = version
      this.maxPath = path
      this.maxCause = what
    }
    return this
  }

  pick(): number {
    const { choice } = this
    if (typeof choice !== 'number') return this.pickFrom(choice)
    return choice >= this.min && choice <= this.max ? choice : this.refuse()
  }

  private pickFrom(choice: Versions): number {
    const broker = choice.rangeOfKey(this.api.key)
    const highest = Math.min(this.max, this.api.maxStableVersion, broker?.[1] ?? -1)
    return broker !== undefined && highest >= Math.max(this.min, broker[0]) ? highest : this.refuse()
  }

  private raise(version: number, path: string, what = 'this'): this {
    if (version > this.min) {
      this.min = version
      this.minPath = path
      this.minCause = what
    }
    return this
  }

  private refuse(): number {
    const [api, choice, min, max] = [this.api, this.choice, this.min, this.max]
    if (typeof choice === 'number') throw this.refusal(choice < min, `${api.name} v${choice} request`, '')
    if (min > max) throw this.refusal(true, `${api.name} request`, `, and ${this.maxCause} needs v${max} or earlier`)
    const broker = choice.range(api)
    if (broker !== undefined && ((broker.max < min && this.minPath) || (broker.min > max && this.maxPath))) {
      throw this.refusal(
        broker.max < min,
        `${api.name} request`,
        `, and the broker has v${broker.min} to v${broker.max}`,
      )
    }
    // This throws too, in words that name no argument.
    return choice.pick(api, { min, max })
  }

  private refusal(isTooLow: boolean, subject: string, more: string): EncodeError {
    const need = isTooLow
      ? `${this.minCause} needs v${this.min} or later`
      : `${this.maxCause} needs v${this.max} or earlier`
    return new EncodeError('NOT_IN_VERSION', need + more, { subject, path: isTooLow ? this.minPath : this.maxPath })
  }
}

function checkOtherChoice(api: Api, choice: VersionChoice): void {
  if (typeof choice === 'number') stepsOf(api.request).checkVersion(choice)
  if (typeof (choice as Versions | undefined)?.rangeOfKey !== 'function') {
    throw invalidValue('version', `${show(choice)} is not a number or a Versions`)
  }
}

export function choose(api: Api, choice: VersionChoice): VersionChooser {
  return new VersionChooser(api, choice)
}
