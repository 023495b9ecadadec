import type { EncodableRequest } from '../frame/encode.js'
import * as req from '../req/index.js'
import * as rsp from '../rsp/index.js'
import { ErrorCode } from '../schemas/errors.js'
import { LEAVING_EPOCH } from './fixtures/groups.js'
import { ProbeClient } from './probe-client.js'
import type { OwnMember, ProbedCluster } from './probed-cluster.js'

const NOT_FOUND_ERRORS: readonly number[] = [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, ErrorCode.GROUP_ID_NOT_FOUND]

function checkRemoved(request: EncodableRequest, body: unknown): void {
  for (const { error } of rsp.errors(request, body as object))
    if (!NOT_FOUND_ERRORS.includes(error.errorCode)) throw error
}

function leaving({ versions }: ProbeClient, { groupId, memberId, protocol }: OwnMember): EncodableRequest {
  if (protocol === 'classic') return req.leaveGroup(versions, groupId, [{ memberId }])
  const heartbeat = protocol === 'share' ? req.shareGroupHeartbeat : req.consumerGroupHeartbeat
  return heartbeat(versions, groupId, { memberId, memberEpoch: LEAVING_EPOCH })
}

async function removeGroup(client: ProbeClient, groupId: string): Promise<void> {
  const { members, groupConfigs } = client.cluster
  for (const { keys } of groupConfigs.filter((configs) => configs.groupId === groupId)) {
    const configs = Object.fromEntries(keys.map((key) => [key, null]))
    await client.send(req.incrementalAlterConfigs(client.versions, [{ type: 'group', name: groupId, configs }]))
  }
  const own = new Map(members.filter((member) => member.groupId === groupId).map((member) => [member.memberId, member]))
  for (const member of own.values()) if (member.memberId !== '') await client.route(leaving(client, member))
  const request = req.deleteGroups(client.versions, [groupId])
  checkRemoved(request, await client.route(request))
}

/** It goes to the seed, as CreateTopics did, and so works even if the cluster's Metadata is wrong. */
async function removeTopic(client: ProbeClient, name: string): Promise<void> {
  const request = req.deleteTopics(client.versions, [name])
  checkRemoved(request, await client.send(request))
}

/** Gives what it could not remove. It removes a few at a time, since a long queue would time out. */
export async function cleanUp(cluster: ProbedCluster): Promise<string[]> {
  const leftBehind: string[] = []
  const removeAll = async (
    kind: string,
    names: readonly string[],
    removeOne: (client: ProbeClient, name: string) => Promise<void>,
  ): Promise<void> => {
    const queue = names.values()
    const work = async (client: ProbeClient): Promise<void> => {
      for (const name of queue) await removeOne(client, name).catch(() => leftBehind.push(`${kind} ${name}`))
      await client.close()
    }
    await Promise.all(Array.from({ length: 8 }, () => work(new ProbeClient(cluster))))
  }
  await removeAll('group', cluster.groups, removeGroup)
  await removeAll('topic', cluster.topics, removeTopic)
  return leftBehind
}
