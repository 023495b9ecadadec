// The settings of AWS's Java library for Amazon MSK. Only the environment is read: no profile, role or metadata service.

import { quote } from '../../codec/describe.js'
import { mskBearerToken, mskIamIn, type AwsCredentials } from '../../conn/sasl/aws-msk-iam.js'
import { isRegion, regionInHost } from '../../conn/sasl/aws-region.js'
import type { SaslMechanism } from '../../conn/sasl/mechanism.js'
import { oauthBearer } from '../../conn/sasl/oauth-bearer.js'
import { ConfigError } from '../settings/errors.js'
import type { Settings } from '../settings/settings.js'
import type { JaasOptions } from './jaas.js'
import { namesClass } from './login-class.js'

const PACKAGE = 'software.amazon.msk.auth.iam'
/** They tune the logs and the retries of a search for credentials that is not made here. */
const HARMLESS_OPTIONS = ['awsDebugCreds', 'awsMaxRetries', 'awsMaxBackOffTimeMs']

const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined

function credentialsInEnvironment(): AwsCredentials {
  const [accessKeyId, secretAccessKey] = [variable('AWS_ACCESS_KEY_ID'), variable('AWS_SECRET_ACCESS_KEY')]
  if (accessKeyId && secretAccessKey)
    return { accessKeyId, secretAccessKey, sessionToken: variable('AWS_SESSION_TOKEN') }
  throw new ConfigError(
    `MSK's IAM needs the environment variable ${accessKeyId ? 'AWS_SECRET_ACCESS_KEY' : 'AWS_ACCESS_KEY_ID'}. No profile, role or metadata service is asked: \`aws configure export-credentials --format env\` prints the variables`,
    'sasl.mechanism',
  )
}

function regionInEnvironment(): string | undefined {
  const region = variable('AWS_REGION')
  if (region === undefined || isRegion(region)) return region
  throw new ConfigError('the environment variable AWS_REGION is not a region, such as eu-west-1')
}

function noRegion(host = ''): never {
  throw new ConfigError(`the host ${quote(host, 255)} names no region: set the environment variable AWS_REGION`)
}

/** An option that chooses an identity is refused, or the client would log in as another identity than the file names. */
function checkLogin(settings: Settings, options: JaasOptions): void {
  const name = [...options.keys()].find((option) => !HARMLESS_OPTIONS.includes(option))
  if (name !== undefined) {
    // A name of another shape may be a piece of a secret whose quotes are wrong.
    const option = /^aws[A-Za-z]{1,30}$/.test(name) ? `the option ${name}` : 'one of its options'
    throw settings.invalid(
      'sasl.jaas.config',
      `${option} is not supported, as credentials come only from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN. Remove it and set those, or in code give awsMskIam a provider of the AWS SDK`,
    )
  }
  credentialsInEnvironment()
}

export function mskIamOf(settings: Settings, options: JaasOptions): SaslMechanism {
  namesClass(settings, 'sasl.client.callback.handler.class', `${PACKAGE}.IAMClientCallbackHandler`)
  checkLogin(settings, options)
  return mskIamIn((host) => regionInHost(host) ?? regionInEnvironment() ?? noRegion(host), credentialsInEnvironment)
}

/** Undefined unless the settings name AWS's handler for OAUTHBEARER. */
export function mskOauthBearerOf(settings: Settings, options: JaasOptions): SaslMechanism | undefined {
  const keys = ['sasl.login.callback.handler.class', 'sasl.client.callback.handler.class'] as const
  const naming = keys.filter((key) => namesClass(settings, key, `${PACKAGE}.IAMOAuthBearerLoginCallbackHandler`))
  if (naming.length === 0) return undefined
  checkLogin(settings, options)
  return {
    name: 'OAUTHBEARER',
    async start({ host } = {}) {
      // AWS's handler never sees the host, so here the environment comes first.
      const region = regionInEnvironment() ?? regionInHost(host ?? '') ?? noRegion(host)
      return oauthBearer({ token: await mskBearerToken(region, credentialsInEnvironment()) }).start()
    },
  }
}
