// Runs tenant-filters.ts as a service. Tenants log in with SASL PLAIN. It needs `npm install prom-client`.
//
//   TENANTS=acme:password,globex:password npx jiti examples/tenant-proxy.ts --broker host:port \
//     --port 9192 --broker-port 9200 --metrics-port 9464
//
// - It prints the address to bootstrap from, and then logs to stderr, as one JSON object a line.
// - Each broker's port is --broker-port plus its node id. Without the flags, the ports are any free ones.
// - SIGTERM and Ctrl-C answer the requests in flight, and then stop it.
// - With --tls-cert and --tls-key it serves TLS, and SIGHUP reads those files again.
//
// To run several behind a TCP load balancer, give each its own --host, the same ports, and the balancer's name as
// --advertised-host. The balancer forwards --port and each broker's port to any of them.

import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { parseArgs } from 'node:util'
import { connectCluster } from 'kafka-wire/cluster'
import type { Certificates } from 'kafka-wire/node'
import { startProxy } from 'kafka-wire/proxy'
import { acceptPlain, type ServedRequestEvent, type ServerEvent } from 'kafka-wire/server'
import { Counter, Gauge, Histogram, collectDefaultMetrics, register } from 'prom-client'
import { tenantFilters } from './tenant-filters.js'

/** No dot, and no underscore, which Kafka takes for a dot when it compares topics. So no prefix starts another. */
const TENANT = /^([a-z0-9-]+):(.+)$/

function refuse(message: string): never {
  console.error(message)
  process.exit(2)
}

const { values: flags } = parseArgs({
  options: {
    broker: { type: 'string' },
    host: { type: 'string', default: '127.0.0.1' },
    'advertised-host': { type: 'string' },
    port: { type: 'string', default: '0' },
    'broker-port': { type: 'string' },
    'metrics-port': { type: 'string' },
    'metrics-host': { type: 'string', default: '127.0.0.1' },
    'tls-cert': { type: 'string' },
    'tls-key': { type: 'string' },
  },
})
const { broker, host, 'broker-port': firstPort, 'tls-cert': certFile, 'tls-key': keyFile = certFile } = flags
const tenants = (process.env.TENANTS ?? '').split(',').map((entry) => TENANT.exec(entry))
if (broker === undefined || tenants.includes(null))
  refuse('Give --broker host:port, and TENANTS=name:password,… with names of a-z, 0-9 and -')
if (certFile === undefined && (keyFile !== undefined || !/^(127(\.\d+){3}|::1|localhost)$/.test(host)))
  refuse('Give --tls-cert: without TLS, the passwords would cross the network in the clear')

const digest = (password: string): Buffer => createHash('sha256').update(password).digest()
const digests = new Map(tenants.map((match) => [match![1], digest(match![2])]))
const login = acceptPlain(({ username, password }) =>
  timingSafeEqual(digest(password), digests.get(username) ?? randomBytes(32)) ? username : undefined,
)
const readCertificates = (): Certificates => ({ cert: readFileSync(certFile!), key: readFileSync(keyFile!) })

function log(entry: { type: string; error?: Error }): void {
  console.error(JSON.stringify({ time: new Date(), ...entry, error: entry.error?.message }))
}

collectDefaultMetrics()
const connections = new Gauge({ name: 'kafka_proxy_connections', help: 'Open connections of clients' })
const errors = new Counter({
  name: 'kafka_proxy_errors_total',
  help: 'Outages, and connections that were closed for a fault',
  labelNames: ['tenant', 'outage'],
})
const bytes = new Counter({
  name: 'kafka_proxy_bytes_total',
  help: 'Bytes of requests and responses',
  labelNames: ['tenant', 'direction'],
})
const latency = new Histogram({
  name: 'kafka_proxy_request_duration_seconds',
  help: 'From a request to its response',
  labelNames: ['tenant', 'api', 'broker'],
})

function onEvent(event: ServerEvent): void {
  log(event)
  if (event.type === 'connected') connections.inc()
  if (event.type === 'disconnected') connections.dec()
  if (event.type === 'error') errors.inc({ tenant: event.principal ?? '', outage: String(event.isOutage) })
}

function onRequest({ principal: tenant = '', apiName = 'unknown', broker, ...request }: ServedRequestEvent): void {
  latency.observe({ tenant, api: apiName, broker: broker?.nodeId ?? '' }, request.latencyMs / 1000)
  bytes.inc({ tenant, direction: 'in' }, request.requestBytes)
  bytes.inc({ tenant, direction: 'out' }, request.responseBytes)
}

const cluster = await connectCluster({ bootstrapServers: broker })
const proxy = await startProxy(broker, {
  host,
  advertisedHost: flags['advertised-host'],
  port: Number(flags.port),
  brokerPort: firstPort === undefined ? undefined : (nodeId) => Number(firstPort) + nodeId,
  listener: { sasl: [login], tls: certFile === undefined ? undefined : readCertificates() },
  filters: tenantFilters(cluster),
  unfiltered: 'refuse',
  onEvent,
  onRequest,
})

// The metrics name the tenants, so they are not served on --host unless --metrics-host says so.
const metrics = createServer(async (_, response) => {
  response.setHeader('Content-Type', register.contentType).end(await register.metrics())
})
if (flags['metrics-port'] !== undefined)
  await once(metrics.listen(Number(flags['metrics-port']), flags['metrics-host']), 'listening')

function renewCertificates(): void {
  try {
    proxy.setCertificates(readCertificates())
    log({ type: 'certificatesRenewed' })
  } catch (error) {
    log({ type: 'certificatesKept', error: error as Error })
  }
}

async function stop(): Promise<void> {
  log({ type: 'stopping' })
  await proxy.close({ drainMs: 10_000 })
  await cluster.close()
  metrics.close().closeAllConnections()
}

if (certFile !== undefined) process.on('SIGHUP', renewCertificates)
process.once('SIGTERM', stop).once('SIGINT', stop)
console.log(proxy.bootstrapServers)
