import { parseServers } from '../../node/address.js'
import type { Check } from './definition.js'
import { parseOffsetReset } from './offset-reset.js'

const requires =
  (rule: string, holds: (text: string) => boolean): Check =>
  (value) =>
    holds(String(value)) ? undefined : rule

const listed = (words: string[]): string => words.map((word) => word || 'empty').join(', ')

export const atLeast = (least: number): Check =>
  requires(`it must be at least ${least}`, (text) => Number(text) >= least)

export const between = (least: number, most: number): Check =>
  requires(`it must be from ${least} to ${most}`, (text) => Number(text) >= least && Number(text) <= most)

export const oneOf = (...words: string[]): Check =>
  requires(`it must be one of ${listed(words)}`, (text) => words.includes(text))

export const inAnyCase = (...words: string[]): Check =>
  requires(`it must be one of ${listed(words)}`, (text) =>
    words.some((word) => word.toLowerCase() === text.toLowerCase()),
  )

export const notEmpty = requires('it must not be empty', (text) => text !== '')

export const instanceId = requires('it must be 1 to 249 letters, digits, dots, dashes or underscores', (text) =>
  /^(?!\.\.?$)[\w.-]{1,249}$/.test(text),
)

export const offsetReset = requires(
  'it must be earliest, latest, none, or by_duration: and an ISO 8601 duration in days to seconds that is not negative, such as PT6M',
  (text) => parseOffsetReset(text) !== undefined,
)

export const storeType = inAnyCase('PEM', 'PKCS12', 'JKS', 'JCEKS')

export const tokenUrl = requires(
  'it must be an https, http or file URL',
  (text) => /^(https?|file):/i.test(text) && URL.canParse(text),
)

export const onlyForShareConsumers: Check = () => 'only a share consumer takes this setting'

export const servers: Check = (value) => {
  try {
    parseServers('', value as string[])
    return undefined
  } catch {
    return 'it must list brokers as host:port or [IPv6]:port, with commas between'
  }
}
