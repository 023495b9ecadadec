// The members of a classic group, with the counts that keep one member's request from visiting all the others.

import { NO_BYTES } from '../../codec/bytes.js'
import type { JoinGroupRequest, JoinGroupResponseInit } from '../../schemas/codecs/JoinGroup.js'
import type { ErrorName } from '../../schemas/errors.js'
import type { MockTimer } from '../clock.js'
import { identify, type Identity } from './group.js'
import { Tally } from './tally.js'

export type Protocols = JoinGroupRequest['protocols']

/** What a JoinGroup says of its sender. */
export interface Joiner extends Identity {
  clientId: string
  clientHost: string
  sessionTimeoutMs: number
  rebalanceTimeoutMs: number
  protocols: Protocols
}

export interface ClassicMember extends Joiner {
  assignment: Uint8Array
  session?: MockTimer
  /** Ends its SyncGroup, while one waits. */
  synced?: (outcome: ErrorName) => void
}

export const namesOf = (protocols: Protocols): Set<string> => new Set(protocols.map(({ name }) => name))

export const metadataOf = ({ protocols }: Joiner, protocolName: string): Uint8Array =>
  protocols.find(({ name }) => name === protocolName)?.metadata ?? NO_BYTES

export function areSameProtocols(a: Protocols, b: Protocols): boolean {
  return (
    a.length === b.length &&
    a.every(({ name, metadata }, index) => name === b[index].name && Buffer.compare(metadata, b[index].metadata) === 0)
  )
}

export class ClassicMembers {
  /** Those whose JoinGroup waits, each with what ends it. */
  readonly joining = new Map<ClassicMember, (answer: JoinGroupResponseInit) => void>()
  /** Those that have yet to send a SyncGroup in this generation. */
  readonly unsynced = new Set<ClassicMember>()
  leader: ClassicMember | undefined

  readonly #byId = new Map<string, ClassicMember>()
  readonly #byInstanceId = new Map<string | null, ClassicMember>()
  readonly #protocols = new Tally()

  get size(): number {
    return this.#byId.size
  }

  [Symbol.iterator](): IterableIterator<ClassicMember> {
    return this.#byId.values()
  }

  find(memberId: string): ClassicMember | undefined {
    return this.#byId.get(memberId)
  }

  holderOf(groupInstanceId: string | null): ClassicMember | undefined {
    return this.#byInstanceId.get(groupInstanceId)
  }

  get(identity: Identity): ClassicMember {
    return identify(identity, this.#byId, this.#byInstanceId)
  }

  add(member: ClassicMember): ClassicMember {
    this.#byId.set(member.memberId, member)
    if (member.groupInstanceId !== null) this.#byInstanceId.set(member.groupInstanceId, member)
    this.#protocols.add(namesOf(member.protocols))
    this.leader ??= member
    return member
  }

  update(member: ClassicMember, { protocols, sessionTimeoutMs, rebalanceTimeoutMs }: Joiner): void {
    this.#protocols.add(namesOf(member.protocols), -1).add(namesOf(protocols))
    Object.assign(member, { protocols, sessionTimeoutMs, rebalanceTimeoutMs })
  }

  rename(member: ClassicMember, memberId: string): void {
    this.#byId.delete(member.memberId)
    this.#byId.set((member.memberId = memberId), member)
  }

  delete(member: ClassicMember): void {
    this.#byId.delete(member.memberId)
    this.#byInstanceId.delete(member.groupInstanceId)
    this.#protocols.add(namesOf(member.protocols), -1)
    this.unsynced.delete(member)
    if (this.leader === member) [this.leader] = this
  }

  /** The first of these protocols that every member has. */
  firstShared(protocols: Protocols): string | undefined {
    return protocols.find(({ name }) => this.#protocols.count(name) === this.size)?.name
  }

  /** Each member votes for the one that it likes best of those that all have. */
  electProtocol(): string {
    return new Tally().add([...this].flatMap(({ protocols }) => this.firstShared(protocols) ?? [])).mostCommon ?? ''
  }

  longestRebalanceTimeoutMs(): number {
    return [...this].reduce((longest, { rebalanceTimeoutMs }) => Math.max(longest, rebalanceTimeoutMs), 0)
  }
}
