// Java classes that the settings name. None is loaded: a known name chooses our own code for the same job.

import type { ConfigValues } from '../settings/config-values.js'
import type { Key } from '../settings/keys.js'

type ClassKey = Key & `${string}.class`

/** Without marking the key as used, so that a class that we cannot stand in for is reported in `unused()`. */
function givenClass(settings: ConfigValues, key: ClassKey): string | undefined {
  return (settings.peek(key) as string | null) || undefined
}

/** Whether `key` names one of these classes, which then counts as used. A shaded jar puts a prefix before the name. */
export function namesClass(settings: ConfigValues, key: ClassKey, ...classes: string[]): boolean {
  const given = `.${givenClass(settings, key)}`
  const isNamed = classes.some((name) => given.endsWith(`.${name}`))
  if (isNamed) settings.markUsed(key)
  return isNamed
}

/** For settings that give no token by themselves: a class that nothing has recognized is then the likely cause. */
export function refuseUnknownClass(settings: ConfigValues): void {
  for (const key of ['sasl.login.callback.handler.class', 'sasl.oauthbearer.jwt.retriever.class'] as const) {
    if (givenClass(settings, key) === undefined || !settings.unused().includes(key)) continue
    throw settings.refuse(
      key,
      'a Java class cannot run here; set sasl.oauthbearer.token.endpoint.url to a file: with a token, or to an endpoint and give a client id with a secret or an assertion',
    )
  }
}
