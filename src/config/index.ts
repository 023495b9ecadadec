/** @module kafka-wire/config */

export * from './settings/constants.js'
export { ConsumerConfig, type ClassicGroup, type ConsumerGroup } from './consumer-config.js'
export type { ConfigValue } from './settings/definition.js'
export { ConfigError, InvalidConfigurationError } from './settings/errors.js'
export type { OffsetReset } from './settings/offset-reset.js'
export { parseProperties } from './settings/properties.js'
export type { ConfigProperties } from './settings/settings.js'
