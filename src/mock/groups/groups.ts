// The APIs that list and delete groups of every type.

import { DeleteGroups } from '../../schemas/codecs/DeleteGroups.js'
import { ListGroups } from '../../schemas/codecs/ListGroups.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, found, refuseIf } from '../refusal.js'
import type { Group } from './group.js'

/** Refuses unless this broker is the group's coordinator. */
export function findGroup(groupId: string, { state, nodeId }: MockCall): Group | undefined {
  state.nodes.checkCoordinator('group', groupId, nodeId)
  return state.groups.get(groupId)
}

export const listGroups = serves(ListGroups, [0, 5], ({ statesFilter, typesFilter }, { state, nodeId }) => {
  const states = new Set(statesFilter.map((word) => word.trim().toLowerCase()))
  const types = new Set(typesFilter.map((word) => word.toLowerCase()))
  const passes = (filter: Set<string>, value: string): boolean => filter.size === 0 || filter.has(value.toLowerCase())
  return {
    groups: [...state.groups]
      .filter(([groupId]) => state.nodes.coordinatorIdOf('group', groupId) === nodeId)
      .map(([groupId, { protocolType, state, type }]) => ({
        groupId,
        protocolType,
        groupState: state,
        groupType: type,
      }))
      .filter(({ groupState, groupType }) => passes(states, groupState) && passes(types, groupType)),
  }
})

export const deleteGroups = serves(DeleteGroups, [0, 3], ({ groupsNames }, call) => ({
  results: [...new Set(groupsNames)].map((groupId) => ({
    groupId,
    ...attempt(() => {
      refuseIf(!found(findGroup(groupId, call), 'GROUP_ID_NOT_FOUND').isEmpty, 'NON_EMPTY_GROUP')
      call.state.groups.delete(groupId)
    }),
  })),
}))
