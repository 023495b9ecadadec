import type { IdKind } from './overlooked.js'

export type Side = 'recorded' | 'replayed'

/** Which id of one cluster stands for which of the other. Each has one partner, for good. */
export class IdPairs {
  readonly #partners = new Map<string, unknown>()
  readonly #parent: IdPairs | undefined

  /** With a `parent`, it knows that one's pairs too, and adds its own to them only at `commit`. */
  constructor(parent?: IdPairs) {
    this.#parent = parent
  }

  partnerOf<Id>(kind: IdKind, side: Side, id: Id): Id | undefined {
    return (this.#partners.get(`${kind} ${side} ${id}`) as Id | undefined) ?? this.#parent?.partnerOf(kind, side, id)
  }

  /** False if either already has another partner. */
  pair(kind: IdKind, recorded: unknown, replayed: unknown): boolean {
    const partner = this.partnerOf(kind, 'recorded', recorded)
    if (partner !== undefined || this.partnerOf(kind, 'replayed', replayed) !== undefined) return partner === replayed
    this.#partners.set(`${kind} recorded ${recorded}`, replayed).set(`${kind} replayed ${replayed}`, recorded)
    return true
  }

  commit(): void {
    for (const [key, partner] of this.#partners) this.#parent!.#partners.set(key, partner)
  }
}
