// The options of one connection, for `ConsumerConfig` and for the command's `--command-config`.

import type { ConnectOptions } from '../node/connect.js'
import { saslOf } from './logins/sasl.js'
import { refuseMisspeltSecurity, refuseMissingProtocol, unusedSecurityWarning } from './settings/ignored-settings.js'
import { outsidePool } from './settings/outside-pool.js'
import type { Settings } from './settings/settings.js'
import { tlsOf } from './tls/options.js'

export type ConnectSettings = Omit<ConnectOptions, 'onEvent' | 'supervisor' | 'unrefWhenIdle'>

export function connectOptionsOf(
  settings: Settings,
  warn = (message: string): void => process.emitWarning(message, { code: 'KAFKA_WIRE_CONFIG' }),
): ConnectSettings {
  refuseMisspeltSecurity(settings)
  refuseMissingProtocol(settings)
  const protocol = settings.read('security.protocol').toUpperCase()
  const options = {
    clientId: settings.read('client.id'),
    responseTimeoutMs: settings.readMs('request.timeout.ms', 1),
    operationTimeoutMs: settings.readMs('default.api.timeout.ms', 1),
    connectTimeoutMs: settings.readMs('socket.connection.setup.timeout.ms', 1),
    statsIntervalMs: settings.readMs('metrics.sample.window.ms', 1),
    tls: protocol.endsWith('SSL') && outsidePool(() => tlsOf(settings)),
    sasl: protocol.startsWith('SASL') ? outsidePool(() => saslOf(settings)) : undefined,
  }
  const warning = unusedSecurityWarning(settings)
  if (warning !== undefined && warning !== settings.warning) warn((settings.warning = warning))
  return options
}
