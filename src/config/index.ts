/** @module kafka-wire/config */

export * from './settings/constants.js'
export { ConsumerConfig } from './consumer-config.js'
export type { ConfigValue } from './settings/definition.js'
export { ConfigError, InvalidConfigurationError } from './settings/errors.js'
export type { OffsetReset } from './settings/offset-reset.js'
export type { ClassicGroup, ConsumerGroup } from './options.js'
export { parseProperties } from './settings/properties.js'
export type { ConfigProperties } from './settings/config-values.js'
