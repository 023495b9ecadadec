import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { Lab } from './lab.js'

const GONE: readonly number[] = [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, ErrorCode.GROUP_ID_NOT_FOUND]

async function removeGroup(lab: Lab, groupId: string): Promise<void> {
  const coordinator = await lab.coordinator('group', groupId)
  for (const { memberId } of lab.site.members.filter((member) => member.groupId === groupId))
    await lab.send(req.leaveGroup(lab.versions, groupId, [{ memberId }]), coordinator)
  const request = req.deleteGroups(lab.versions, [groupId])
  for (const { error } of rsp.errors(request, await lab.send(request, coordinator)))
    if (!GONE.includes(error.errorCode)) throw error
}

async function removeTopic(lab: Lab, name: string): Promise<void> {
  const request = req.deleteTopics(lab.versions, [name])
  for (const { error } of rsp.errors(request, await lab.send(request))) if (!GONE.includes(error.errorCode)) throw error
}

/** Gives what it could not remove. */
export async function cleanUp(lab: Lab): Promise<string[]> {
  const { groups, topics } = lab.site
  const leftBehind: string[] = []
  await Promise.all(groups.map((groupId) => removeGroup(lab, groupId).catch(() => leftBehind.push(`group ${groupId}`))))
  await Promise.all(topics.map((name) => removeTopic(lab, name).catch(() => leftBehind.push(`topic ${name}`))))
  return leftBehind
}
