import { make, req } from 'kafka-wire'
import t from 'tap'
import { fillDefaults } from '../../src/cli/builder-defaults.js'
import { fieldsIn, knownFields } from '../../src/inspect/fields.js'
import { argumentsOf, builders } from '../support/builders.js'
import { hex } from '../support/bytes.js'

/** What the builders take as arguments, and so have no default for. */
const ARGUMENTS = `authBytes brokerId committed committedOffset configOperation controllerId
  coordinatorEpoch coordinatorKeys count entityName entityType feature generationId groupId groupIds
  groups groupsNames hmac host key leaderEpoch maxVersionLevel mechanism memberId metadata name
  numPartitions offset operation partitionIndexes partitions path port principal producerEpoch
  producerId protocolName records replicas replicationFactor resourceName resourceType resourceTypes
  startOffset timestamp topic topicId topicName topicNames transactionalId transactionalIds
  v3AndBelowProducerEpoch v3AndBelowProducerId v3AndBelowTransactionalId value voterDirectoryId
  voterId`.split(/\s+/)

function* leavesOf(fields, struct, version, trail = []) {
  for (const { name, fields: inner, array } of fieldsIn(fields, version)) {
    const items = inner && struct[name] ? [struct[name]].flat() : []
    if (items.length === 0) yield [...trail, name]
    for (const [index, item] of items.entries())
      yield* leavesOf(inner, item, version, array ? [...trail, name, index] : [...trail, name])
  }
}

function comesBack({ api, version, body }, trail) {
  const typed = structuredClone(body)
  delete trail.slice(0, -1).reduce((struct, key) => struct[key], typed)[trail.at(-1)]
  fillDefaults(api, version, typed)
  try {
    return hex(api.request.encode(make(api, version, typed).body, version)) === hex(api.request.encode(body, version))
  } catch (error) {
    // A topic's id with no name, in a version that goes by name, or the reverse.
    if (error.code === 'NOT_IN_VERSION') return false
    throw error
  }
}

t.test('send fills in each field as its builder does, at every version', async (t) => {
  const lost = new Set()
  for (const name of builders.filter((name) => name !== 'deleteAcls')) {
    const requests = Array.from({ length: 20 }, (_, version) => {
      try {
        return [req[name](version, ...argumentsOf(name, version))]
      } catch {
        return []
      }
    }).flat()
    t.ok(requests.length > 0, name)
    for (const request of requests)
      for (const trail of leavesOf(knownFields(request.api.request), request.body, request.version))
        if (!comesBack(request, trail)) lost.add(trail.at(-1))
  }
  t.strictSame([...lost].sort(), ARGUMENTS)
})
