import { quote } from '../../codec/describe.js'
import { KafkaWireError } from '../../codec/errors.js'

/** A setting that is missing or wrong, or a file of settings that cannot be read. */
export class ConfigError extends KafkaWireError {
  override name = 'ConfigError'
  /** Undefined if no single setting is the cause. */
  readonly key: string | undefined

  constructor(message: string, key?: string) {
    super('INVALID_CONFIG', message)
    this.key = key
  }
}

/** Settings that are each valid, and that Java refuses together with an exception of this name. */
export class InvalidConfigurationError extends ConfigError {
  override name = 'InvalidConfigurationError'
}

export function missingSetting(key: string, reason: string): ConfigError {
  return new ConfigError(`Missing configuration '${key}': ${reason}`, key)
}

/** No value is shown, since either may be a secret. */
export function disagreement(key: string, otherKey: string): ConfigError {
  return new ConfigError(`${key} and ${otherKey} give the same setting and disagree: keep one of them`, key)
}

/** Leave `value` out for a secret. */
export function badSetting(key: string, value: string | undefined, rule: string): ConfigError {
  return new ConfigError(`Invalid value ${value === undefined ? '' : `${quote(value, 200)} `}for ${key}: ${rule}`, key)
}
