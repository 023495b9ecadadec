import * as payloads from 'kafka-wire/payloads'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { agreeWithJava } from '../support/agree-with-java.js'
import { apacheSchemas, inRange } from '../support/apache-samples.js'
import { joined, range } from '../support/bytes.js'
import { needsKafka, startOracle } from '../support/real.js'

const prefixed = (prefix, bytes) => joined(Uint8Array.of(0, prefix), bytes)

t.test('payloads agree with Java byte for byte', needsKafka, async (t) => {
  const oracle = startOracle(t, NEWEST)
  async function agrees(className, schema, codec) {
    const versions = range(0, 20).filter((version) => inRange(schema.validVersions, version))
    for (const version of versions) await agreeWithJava(oracle, className, schema, codec, version)
    t.ok(versions.length > 0, schema.name)
  }

  for (const kind of ['Subscription', 'Assignment']) {
    const schema = apacheSchemas(NEWEST).find(({ name }) => name === `ConsumerProtocol${kind}`)
    await agrees(`org.apache.kafka.common.message.${schema.name}`, schema, {
      encode: (value, version) => payloads[`encode${kind}`]({ ...value, version }).subarray(2),
      decode: (bytes, version) => payloads[`decode${kind}`](prefixed(version, bytes)),
    })
  }

  for (const [coordinator, topic] of [
    ['group', 'ConsumerOffsets'],
    ['transaction', 'TransactionState'],
  ]) {
    const [encode, decode] = [payloads[`encode${topic}Record`], payloads[`decode${topic}Record`]]
    for (const schema of apacheSchemas(NEWEST, `kafka-${coordinator}-coordinator`)) {
      const type = schema.name.replace(/(Key|Value)$/, '')
      const asKey = {
        encode: (key) => encode({ type, key, value: null }).key.subarray(2),
        decode: (bytes) => decode({ key: prefixed(schema.apiKey, bytes), value: null }).key,
      }
      const asValue = {
        encode: (value, version) => encode({ type, key: {}, value, version }).value.subarray(2),
        decode: (bytes, version) =>
          decode({ key: encode({ type, key: {}, value: null }).key, value: prefixed(version, bytes) }).value,
      }
      await agrees(
        `org.apache.kafka.coordinator.${coordinator}.generated.${schema.name}`,
        schema,
        schema.type === 'coordinator-key' ? asKey : asValue,
      )
    }
  }
})
