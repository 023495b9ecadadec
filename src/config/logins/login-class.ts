// Java classes that the settings name. None is loaded: a known name chooses our own code for the same job.

import type { Key } from '../settings/keys.js'
import type { Settings } from '../settings/settings.js'

/** Whether `key` names one of these classes, which then counts as used. A shaded jar puts a prefix before the name. */
export function namesClass(settings: Settings, key: Key & `${string}.class`, ...classes: string[]): boolean {
  // An unknown class stays unread, so that `unused()` reports it.
  const given = `.${settings.peek(key)}`
  const isNamed = classes.some((name) => given.endsWith(`.${name}`))
  if (isNamed) settings.markUsed(key)
  return isNamed
}

/** Call it when the settings give no source of tokens: an unknown class is then the likely cause. */
export function refuseUnknownClass(settings: Settings): void {
  for (const key of ['sasl.login.callback.handler.class', 'sasl.oauthbearer.jwt.retriever.class'] as const) {
    if (!settings.has(key) || !settings.unused().includes(key)) continue
    throw settings.invalid(
      key,
      'a Java class cannot run here; set sasl.oauthbearer.token.endpoint.url to a file: with a token, or to an endpoint and give a client id with a secret or an assertion',
    )
  }
}
