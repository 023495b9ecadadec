// The proxy and its examples before one real broker, which they share to save time.

import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { LiveKafka } from '../support/live-kafka.js'
import { encryptionSuite } from '../support/proxies/encryption.js'
import { filterSuite } from '../support/proxies/filters.js'
import { SESSION_MS, sessionSuite } from '../support/proxies/sessions.js'
import { tenantSuite } from '../support/proxies/tenants.js'
import { needsAll, needsKafka, needsProgram, startOracle } from '../support/real.js'
import { makeCertificates, saslSettings } from '../support/secured.js'

const needs = needsAll(needsKafka, needsProgram('kcat', '-V'), needsProgram('openssl', 'version'))

t.test(`proxies before Kafka ${NEWEST}`, needs, async (t) => {
  const { ca, settings } = makeCertificates(t)
  const kafka = await LiveKafka.start(t, NEWEST, {
    listeners: ['SASL_SSL'],
    settings: {
      ...settings,
      ...saslSettings('SASL_SSL'),
      'listener.name.sasl_ssl.connections.max.reauth.ms': SESSION_MS,
      'log.cleaner.backoff.ms': 100,
      'group.min.session.timeout.ms': 10,
      'group.consumer.min.heartbeat.interval.ms': 100,
      'group.consumer.heartbeat.interval.ms': 100,
      'group.share.min.heartbeat.interval.ms': 100,
      'group.share.heartbeat.interval.ms': 100,
    },
  })
  const oracle = startOracle(t, NEWEST)

  await t.test('the tenant proxy', needs, (t) => tenantSuite(t, kafka, oracle))
  await t.test('the encrypting proxy', needs, (t) => encryptionSuite(t, kafka, oracle))
  await t.test('filters', needs, (t) => filterSuite(t, kafka, oracle, ca))
  await t.test('SASL and closing', needs, (t) => sessionSuite(t, kafka, ca))
})
