// The keys of both dialects.

import * as named from './constants.js'
import type { Definition } from './definition.js'
import { KEYS } from './keys.js'
import { LIBRDKAFKA_KEYS } from './librdkafka.js'

export const JAVA_KEYS = {
  ...KEYS,
  [named.SSL_TRUSTSTORE_PASSWORD_CONFIG]: {
    type: 'password',
    effect: 'Opens a PKCS12 truststore. A JKS one needs none, and is checked if it is given',
  },
  [named.SSL_CIPHER_SUITES_CONFIG]: {
    type: 'list',
    default: '',
    effect: "The only cipher suites to offer: Java's names, or an OpenSSL cipher list",
  },
} satisfies Record<string, Definition>

export const DEFINITIONS = { ...JAVA_KEYS, ...LIBRDKAFKA_KEYS }

export type Key = keyof typeof DEFINITIONS

export function isKey(name: string): name is Key {
  return Object.hasOwn(DEFINITIONS, name)
}
