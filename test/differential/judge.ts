// The Apache Kafka that scripts run on.

import { req } from 'kafka-wire'
import { Cluster } from '../../scripts/kafka/cluster.js'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { login } from '../support/secured.js'
import { AREAS } from './areas.js'
import { PASSWORD, Side } from './side.js'
import { newPrefix } from './world.js'

const NEVER_MS = 2 ** 30

export async function startJudge(release = NEWEST) {
  const users = ['admin', ...new Set(Object.values(AREAS).flatMap((area) => area.users ?? []))]
  const settings = {
    'sasl.enabled.mechanisms': 'PLAIN',
    'listener.name.sasl_plaintext.plain.sasl.jaas.config': login(
      'plain.PlainLoginModule',
      users.map((name) => `user_${name}="${PASSWORD}"`).join(' '),
    ),
    'super.users': 'User:ANONYMOUS;User:admin',
    'allow.everyone.if.no.acl.found': 'false',
    // On a manual clock, the mock cleans its logs only when it is told to.
    'log.initial.task.delay.ms': NEVER_MS,
    'log.cleaner.backoff.ms': NEVER_MS,
    'controller.quorum.append.linger.ms': 0,
    'group.coordinator.append.linger.ms': 0,
    'share.coordinator.append.linger.ms': 0,
    ...Object.assign({}, ...Object.values(AREAS).map(({ kafka }) => kafka)),
  }
  const cluster = await Cluster.start(release, { listeners: ['SASL_PLAINTEXT'], settings })
  const [{ host, port, otherPorts }] = cluster.nodes
  const address = `${host}:${port}`
  const side = new Side(address, newPrefix())
  const marker = side.world.name('marker')
  await side.ok(req.createTopics(7, [{ name: marker }]))
  await side.ok(req.findCoordinator(4, 'transaction', marker))
  await side.ok(req.findCoordinator(4, 'group', marker))
  await side.ok(req.offsetFetch(8, marker, [{ topic: marker, partition: 0 }]))
  await side.ok(req.initProducerId(4, marker))
  await side.close()
  const versions = release === NEWEST ? undefined : release
  return { cluster, judge: { address, saslAddress: `${host}:${otherPorts.SASL_PLAINTEXT}`, marker, versions } }
}
