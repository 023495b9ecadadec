import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer, type AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Release } from './jars.js'
import { Jvm } from './jvm.js'

export type SecurityProtocol = 'SASL_PLAINTEXT' | 'SSL' | 'SASL_SSL'

export interface ClusterOptions {
  /** The default is 1. Each is a controller too. */
  brokers?: number
  /** Listeners beside the plain one, by their security protocol. Their settings go in `settings`. */
  listeners?: readonly SecurityProtocol[]
  /** For one broker: adds a plain listener on `otherPorts.RELAYED`, which advertises this port in place of its own. */
  relayPort?: number
  /** The voters are records of the metadata log (KIP-853), and not a setting. Node 1 is the only one at first. */
  hasDynamicQuorum?: boolean
  /** Each broker has a second log folder, whose name is that of the first with `-b` after it. */
  hasTwoLogFolders?: boolean
  /** Added to each broker's settings. */
  settings?: Record<string, string | number>
}

export interface Node {
  nodeId: number
  host: string
  port: number
  controllerPort: number
  otherPorts: Partial<Record<SecurityProtocol | 'RELAYED', number>>
}

const HOST = '127.0.0.1'
const START_TIMEOUT_MS = 120_000

/** An id that starts with a dash would be taken for a flag. */
function newClusterId(): string {
  return `k${randomBytes(16).toString('base64url').slice(1)}`
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, HOST))
  await Promise.all(servers.map((server) => once(server, 'listening')))
  const ports = servers.map((server) => (server.address() as AddressInfo).port)
  await Promise.all(servers.map((server) => once(server.close(), 'close')))
  return ports
}

function settingsOf(
  node: Node,
  nodes: readonly Node[],
  folder: string,
  { relayPort, hasDynamicQuorum, hasTwoLogFolders }: ClusterOptions,
): Record<string, string | number> {
  const ports = Object.entries({ PLAINTEXT: node.port, ...node.otherPorts })
  const listeners = ports.map(([name, port]) => `${name}://${HOST}:${port}`).join()
  const advertised = ports.map(([name, port]) => `${name}://${HOST}:${name === 'RELAYED' ? relayPort : port}`).join()
  const protocols = ports.map(([name]) => `${name}:${name === 'RELAYED' ? 'PLAINTEXT' : name}`).join()
  const logFolder = join(folder, `data-${node.nodeId}`).replaceAll('\\', '/')
  return {
    'process.roles': 'broker,controller',
    'node.id': node.nodeId,
    ...(hasDynamicQuorum
      ? { 'controller.quorum.bootstrap.servers': `${HOST}:${nodes[0].controllerPort}` }
      : { 'controller.quorum.voters': nodes.map((voter) => `${voter.nodeId}@${HOST}:${voter.controllerPort}`).join() }),
    'controller.listener.names': 'CONTROLLER',
    'listener.security.protocol.map': `CONTROLLER:PLAINTEXT,${protocols}`,
    listeners: `${listeners},CONTROLLER://${HOST}:${node.controllerPort}`,
    'advertised.listeners': advertised,
    'log.dirs': hasTwoLogFolders ? `${logFolder},${logFolder}-b` : logFolder,
    'offsets.topic.replication.factor': Math.min(3, nodes.length),
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.replication.factor': Math.min(3, nodes.length),
    'transaction.state.log.min.isr': Math.min(2, nodes.length),
    'transaction.state.log.num.partitions': 1,
    'share.coordinator.state.topic.replication.factor': 1,
    'share.coordinator.state.topic.min.isr': 1,
    'share.coordinator.state.topic.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
    // With these, leadership leaves a killed broker in two seconds and not nine.
    'broker.session.timeout.ms': nodes.length > 1 ? 3000 : 30_000,
    'broker.heartbeat.interval.ms': 500,
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'allow.everyone.if.no.acl.found': 'true',
    'super.users': 'User:ANONYMOUS',
  }
}

/** Real Kafka brokers on free loopback ports, with their data in a temporary folder. */
export class Cluster {
  readonly release: Release
  readonly nodes: readonly Node[]
  private readonly folder = mkdtempSync(join(tmpdir(), 'kafka-wire-'))
  private id = newClusterId()
  private readonly jvms = new Map<number, Jvm>()
  private readonly removeFolder = (): void => rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 })

  private constructor(release: Release, nodes: Node[], options: ClusterOptions) {
    this.release = release
    this.nodes = nodes
    process.on('exit', this.removeFolder)
    for (const node of nodes) {
      const entries = Object.entries({ ...settingsOf(node, nodes, this.folder, options), ...options.settings })
      writeFileSync(this.settingsFile(node.nodeId), entries.map(([key, value]) => `${key}=${value}\n`).join(''))
    }
  }

  static async start(release: Release, options: ClusterOptions = {}): Promise<Cluster> {
    const { brokers = 1, relayPort } = options
    const listeners = [...(options.listeners ?? []), ...(relayPort === undefined ? [] : ['RELAYED'])]
    for (let attempt = 1; ; attempt++) {
      const ports = await freePorts(brokers * (2 + listeners.length))
      const nodes = Array.from({ length: brokers }, (_, index) => ({
        nodeId: index + 1,
        host: HOST,
        port: ports.pop()!,
        controllerPort: ports.pop()!,
        otherPorts: Object.fromEntries(listeners.map((protocol) => [protocol, ports.pop()!])),
      }))
      const cluster = new Cluster(release, nodes, options)
      try {
        await Promise.all(nodes.map(({ nodeId }) => cluster.startBroker(nodeId)))
        return cluster
      } catch (error) {
        await cluster.stop()
        // Another process may take a port between our look and the broker's start.
        if (attempt === 3 || !String(error).includes('Address already in use')) throw error
      }
    }
  }

  get bootstrapServers(): string {
    return this.nodes.map(({ host, port }) => `${host}:${port}`).join()
  }

  /** The folder of a broker's logs. */
  dataFolder(nodeId: number): string {
    return join(this.folder, `data-${nodeId}`)
  }

  async startBroker(nodeId: number): Promise<void> {
    const jvm = new Jvm(this.release, ['Broker', this.id, this.settingsFile(nodeId)])
    this.jvms.set(nodeId, jvm)
    const deadline = setTimeout(() => void jvm.stop(), START_TIMEOUT_MS)
    try {
      for await (const line of createInterface({ input: jvm.child.stdout })) if (line === 'ready') return
    } finally {
      clearTimeout(deadline)
      jvm.child.stdout.resume()
    }
    await jvm.exited
    throw new Error(`broker ${nodeId} of Kafka ${this.release} did not start:\n${jvm.log}`)
  }

  async stopBroker(nodeId: number, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    await this.jvms.get(nodeId)?.stop(signal)
  }

  /** Puts an empty cluster with another id at the same addresses. */
  async replace(): Promise<void> {
    await Promise.all(this.nodes.map(({ nodeId }) => this.stopBroker(nodeId, 'SIGKILL')))
    for (const { nodeId } of this.nodes) rmSync(this.dataFolder(nodeId), { recursive: true })
    this.id = newClusterId()
    await Promise.all(this.nodes.map(({ nodeId }) => this.startBroker(nodeId)))
  }

  /** A paused broker keeps its sockets open and answers nothing. */
  pauseBroker(nodeId: number, isPaused: boolean): void {
    this.jvms.get(nodeId)?.child.kill(isPaused ? 'SIGSTOP' : 'SIGCONT')
  }

  async stop(): Promise<void> {
    await Promise.all(this.nodes.map(({ nodeId }) => this.stopBroker(nodeId, 'SIGKILL')))
    process.off('exit', this.removeFolder)
    this.removeFolder()
  }

  settingsFile(nodeId: number): string {
    return join(this.folder, `broker-${nodeId}.properties`)
  }
}
