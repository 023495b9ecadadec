import { show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkKeys } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { ApiVersions } from '../schemas/codecs/ApiVersions.js'
import { SaslAuthenticate } from '../schemas/codecs/SaslAuthenticate.js'
import { SaslHandshake } from '../schemas/codecs/SaslHandshake.js'
import { required } from './arguments.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface ClientSoftware {
  name: string
  version: string
}

export interface ApiVersionsOptions {
  /** For the broker's metrics. The default is this package. Dropped below v3. */
  clientSoftware?: ClientSoftware
  /** With `nodeId`, the broker that the client means to reach. Any other broker answers `REBOOTSTRAP_REQUIRED`. */
  clusterId?: string
  nodeId?: number
}

/** A test holds the version to that of `package.json`. */
const THIS_PACKAGE: ClientSoftware = { name: 'kafka-wire', version: '0.1.0' }

export function isSoftwareLabel(label: string): boolean {
  return typeof label === 'string' && /^[a-z\d](?:[a-z\d.-]*[a-z\d])?$/i.test(label)
}

function softwareLabel(path: string, label: string): string {
  if (isSoftwareLabel(label)) return label
  throw invalidValue(path, `${show(label)} must be letters, digits, '.' and '-', with a letter or digit at both ends`)
}

/** Asks what a broker speaks, for `Versions.from`. Goes to each broker, first on its connection. A second one before SASL closes it. */
export function apiVersions(
  versions: VersionChoice,
  options: ApiVersionsOptions = {},
): KafkaRequest<typeof ApiVersions> {
  const {
    clientSoftware = THIS_PACKAGE,
    clusterId = null,
    nodeId = -1,
  } = checkKeys('options', options, ['clientSoftware', 'clusterId', 'nodeId'])
  if ((clusterId === null) !== (nodeId === -1)) {
    throw invalidValue(clusterId === null ? 'clusterId' : 'nodeId', 'clusterId and nodeId go together')
  }
  const software = checkKeys('clientSoftware', clientSoftware, ['name', 'version'])
  return make(
    ApiVersions,
    choose(ApiVersions, versions)
      .from(5, 'clusterId', clusterId !== null)
      .pick(),
    {
      clientSoftwareName: softwareLabel('clientSoftware.name', software.name),
      clientSoftwareVersion: softwareLabel('clientSoftware.version', software.version),
      clusterId,
      nodeId,
    },
  )
}

/**
 * Names a mechanism, such as `'PLAIN'`. Goes to each broker, after ApiVersions. After v1 the mechanism's tokens go in
 * `saslAuthenticate`. After v0 they go bare, each with its size before it.
 */
export function saslHandshake(versions: VersionChoice, mechanism: string): KafkaRequest<typeof SaslHandshake> {
  return make(SaslHandshake, choose(SaslHandshake, versions).pick(), { mechanism: required('mechanism', mechanism) })
}

/** One token of a SASL exchange. Goes to the broker that got the handshake, on the same connection. */
export function saslAuthenticate(
  versions: VersionChoice,
  authBytes: Uint8Array,
): KafkaRequest<typeof SaslAuthenticate> {
  return make(SaslAuthenticate, choose(SaslAuthenticate, versions).pick(), {
    authBytes: required('authBytes', authBytes),
  })
}
