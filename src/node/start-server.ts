import { checkKeys } from '../codec/values.js'
import { drainMsOf, type CloseOptions } from '../server/closing.js'
import { SERVER_OPTIONS, serverSettingsOf, type ServerOptions } from '../server/options.js'
import { REPORT_OPTIONS, reporterOf, type ReportOptions } from '../server/reports.js'
import { serveWith } from '../server/serve.js'
import { Listeners, SOCKET_OPTIONS, checkListenHost, checkListenPort, type SocketOptions } from './listeners.js'
import type { Certificates } from './tls-options.js'
import { processWarnings } from './warnings.js'

export interface ListenOptions extends ServerOptions, SocketOptions, ReportOptions {
  /** The default is 127.0.0.1. */
  host?: string
  /** The default is any free one. */
  port?: number
}

export interface KafkaServer {
  readonly host: string
  readonly port: number
  /** For new connections. Open ones stay. If Node refuses the certificates, it throws, and the old ones stay in use. */
  setCertificates(certificates: Certificates): void
  /**
   * Closes the port, and each connection once its requests are answered. After `drainMs` it closes the rest, and aborts
   * their handlers' signals. A second call with a shorter time cuts the wait.
   */
  close(options?: CloseOptions): Promise<void>
}

export async function startServer(options: ListenOptions): Promise<KafkaServer> {
  checkKeys('options', options, [...SERVER_OPTIONS, ...SOCKET_OPTIONS, ...REPORT_OPTIONS, 'host', 'port'])
  const [settings, host] = [serverSettingsOf(options), checkListenHost(options.host)]
  const reporter = reporterOf(options, processWarnings())
  const listeners = new Listeners(host, options, settings.authenticationTimeoutMs, reporter.onEvent)
  const port = await listeners.listen(checkListenPort('port', options.port), (transport, client) =>
    serveWith(transport, { ...settings, ...client }, reporter),
  )
  return {
    host,
    port,
    setCertificates: (certificates) => listeners.setCertificates(certificates),
    close: async (closeOptions) => listeners.close(drainMsOf(closeOptions)),
  }
}
