// A proxy with two layers that read all they can. It prints its address, and why it closes a connection.
// Usage: node --max-old-space-size=256 proxy.js bare|filters|interceptors BROKER

import { setTimeout as sleep } from 'node:timers/promises'
import { ErrorCode } from 'kafka-wire'
import { errorResponse } from 'kafka-wire/inspect'
import { filter, startProxy } from 'kafka-wire/proxy'
import { mapRecords } from 'kafka-wire/rewrite'
import { Fetch, Metadata, OffsetFetch, Produce } from 'kafka-wire/schemas'
import { Proxy } from 'kafka-wire/testing'

const [kind, broker] = process.argv.slice(2)
const onEvent = ({ error }) => error && console.error(error.message)

function addKeys(partitions) {
  for (const partition of partitions) partition.records = mapRecords(partition.records, () => ({ key: 'k' }))
}

async function run(request, next) {
  const { api, body } = request
  if (api === OffsetFetch) return errorResponse(request, ErrorCode.GROUP_AUTHORIZATION_FAILED)
  if (api === Produce) addKeys(body.topicData.flatMap(({ partitionData }) => partitionData))
  const response = await next()
  await sleep(1)
  if (api === Fetch) addKeys(response.responses.flatMap(({ partitions }) => partitions))
  return api === Metadata ? { ...response, clusterId: 'changed' } : response
}

const layers = kind === 'bare' ? [] : [async (_, next) => ({ ...(await next()) }), run]
const proxy = await (kind === 'interceptors'
  ? Proxy.start(broker, { onEvent })
  : startProxy(broker, { onEvent, filters: layers.map((layer) => filter('all', layer)) }))
if (kind === 'interceptors')
  for (const api of [Fetch, Metadata, OffsetFetch, Produce]) for (const layer of layers) proxy.intercept(api, layer)
console.log(proxy.bootstrapServers)
