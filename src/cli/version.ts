import { createRequire } from 'node:module'

export const { version } = createRequire(import.meta.url)('kafka-wire/package.json') as { version: string }
