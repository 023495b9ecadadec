// Where Kafka moved a response's data from one field to another, leaving out the field that a version lacks would send
// a wrong answer. The schemas do not say which fields those are, so this table does.

import type { Api } from '../codec/api.js'
import { EncodeError, within } from '../codec/errors.js'
import { FOR_ANY_VERSION } from '../codec/filler.js'
import { stepsOf } from '../codec/message.js'
import { NO_ERROR } from '../codec/protocol.js'
import { ZERO_UUID, checkUuid } from '../codec/uuid.js'
import { checkInt64, type Int64 } from '../codec/values.js'
import { CONFIG_SOURCES } from '../facts/enums.js'

type Struct = Readonly<Record<string, unknown>>

/** The fields that hold the data on one side of a move, each with a test of whether it does. */
type Shape = Readonly<Record<string, (value: never, struct: Struct) => boolean>>

interface Move {
  /** The arrays that lead to the struct. */
  path: readonly string[]
  /** The first version that has the struct, if not all do. */
  since?: number
  /** The first version with the `newer` shape. */
  movedIn: number
  older: Shape
  newer: Shape
  /** Set where one shape is in every version, so that filling it alone loses nothing. */
  everyVersionHas?: 'older' | 'newer'
  /** Whether a list that was given, and is empty, fills the version's shape. */
  allowsEmptyList?: (body: Struct, isNewer: boolean) => boolean
}

const isNotEmpty = (value: string | readonly unknown[] | null): boolean => value !== null && value.length > 0
const isPositive = (value: Int64): boolean => checkInt64('', value) > 0n
const isOffset = (value: Int64): boolean => checkInt64('', value) !== -1n
const isError = (code: number): boolean => code !== NO_ERROR
const hasError = (items: readonly Struct[]): boolean =>
  items.some((item) => item.errorCode || item.partitionErrorCode || Object.values(item).some(isListWithError))
const isListWithError = (value: unknown): boolean => Array.isArray(value) && hasError(value as Struct[])
const isTopicId = (id: string): boolean => checkUuid('', id) !== ZERO_UUID

/** Whether the items only name what was asked about. */
function holdNothing(items: unknown, list: string): boolean {
  return (items as Struct[]).every((item) => !item.errorCode && !(item[list] as unknown[] | undefined)?.length)
}

function nameToId(path: readonly string[], name: string, movedIn: number): Move {
  return { path, movedIn, older: { [name]: isNotEmpty }, newer: { topicId: isTopicId } }
}

/** Before `movedIn`, only the entries of `list` have error codes, and without one a refusal would read as a success. */
function outerCode(list: string, movedIn: number): Move {
  // Few bodies have the code, so the others are spared a walk over every partition.
  const hasSameOutcome = (items: readonly Struct[], body: Struct): boolean => !body.errorCode || hasError(items)
  return {
    path: [],
    movedIn,
    older: { [list]: hasSameOutcome },
    newer: { errorCode: isError },
    everyVersionHas: 'older',
  }
}

/** A function, so that a bundle which encodes no response can drop the table. */
function movesByApi(): Record<string, readonly Move[]> {
  return {
    Produce: [nameToId(['responses'], 'name', 13)],
    Fetch: [nameToId(['responses'], 'topic', 13), outerCode('responses', 7)],
    ListOffsets: [
      {
        path: ['topics', 'partitions'],
        movedIn: 1,
        older: { oldStyleOffsets: (offsets: Int64[]) => offsets.some(isOffset) },
        newer: { offset: isOffset },
      },
    ],
    Metadata: [{ ...nameToId(['topics'], 'name', 10), everyVersionHas: 'older' }, outerCode('topics', 13)],
    LeaderAndIsr: [
      {
        path: [],
        movedIn: 5,
        older: { partitionErrors: isNotEmpty },
        newer: { topics: isNotEmpty },
        allowsEmptyList: ({ topics }, isNewer) => !isNewer && holdNothing(topics, 'partitionErrors'),
      },
    ],
    OffsetCommit: [nameToId(['topics'], 'name', 10)],
    OffsetFetch: [
      {
        path: [],
        movedIn: 8,
        older: { topics: isNotEmpty, errorCode: isError },
        newer: { groups: isNotEmpty },
        allowsEmptyList: ({ groups }, isNewer) => !isNewer && holdNothing(groups, 'topics'),
      },
      { ...nameToId(['groups', 'topics'], 'name', 10), since: 8 },
      outerCode('topics', 2),
    ],
    FindCoordinator: [
      {
        path: [],
        movedIn: 4,
        older: { host: isNotEmpty, port: isPositive, nodeId: isPositive, errorCode: isError },
        newer: { coordinators: isNotEmpty },
        // A request may list no keys.
        allowsEmptyList: (_, isNewer) => isNewer,
      },
    ],
    LeaveGroup: [
      { path: [], movedIn: 3, older: { errorCode: isError }, newer: { members: hasError }, everyVersionHas: 'older' },
    ],
    DeleteTopics: [{ ...nameToId(['responses'], 'name', 6), everyVersionHas: 'older' }],
    AddPartitionsToTxn: [
      {
        path: [],
        movedIn: 4,
        older: { resultsByTopicV3AndBelow: isNotEmpty },
        newer: { resultsByTransaction: isNotEmpty, errorCode: isError },
        allowsEmptyList: ({ resultsByTransaction }, isNewer) =>
          !isNewer && holdNothing(resultsByTransaction, 'topicResults'),
      },
      outerCode('resultsByTopicV3AndBelow', 4),
    ],
    TxnOffsetCommit: [nameToId(['topics'], 'name', 6)],
    DescribeConfigs: [
      {
        path: ['results', 'configs'],
        movedIn: 1,
        older: { isDefault: Boolean },
        newer: { configSource: (source: number) => source === CONFIG_SOURCES.default },
      },
    ],
    DescribeLogDirs: [outerCode('results', 3)],
    ElectLeaders: [outerCode('replicaElectionResults', 1)],
    AlterPartition: [nameToId(['topics'], 'topicName', 2)],
    UpdateFeatures: [
      { path: [], movedIn: 2, older: { results: hasError }, newer: { errorCode: isError }, everyVersionHas: 'newer' },
    ],
    StreamsGroupHeartbeat: [
      {
        path: [],
        movedIn: 1,
        older: { acceptableRecoveryLagLegacy: isPositive },
        newer: { acceptableRecoveryLag: isPositive },
      },
    ],
  }
}

let moves: Map<string, readonly Move[]> | undefined

function isFilled(struct: Struct, shape: Shape, name: string): boolean {
  return struct[name] !== undefined && struct[name] !== null && shape[name](struct[name] as never, struct)
}

function checkStruct(move: Move, isNewer: boolean, struct: Struct): void {
  const [own, other] = isNewer ? [move.newer, move.older] : [move.older, move.newer]
  for (const name in own) if (isFilled(struct, own, name)) return
  const filled = Object.keys(other).find((name) => isFilled(struct, other, name))
  const [needed] = Object.keys(own)
  if (filled === undefined || (struct[needed] !== undefined && move.allowsEmptyList?.(struct, isNewer))) return
  const reason = `this version lacks the field, and has its data in ${needed}, which ${filled === 'errorCode' ? 'has no error' : 'is not filled'}`
  throw new EncodeError('NOT_IN_VERSION', reason, { path: filled })
}

function checkBelow(move: Move, isNewer: boolean, struct: Struct, depth: number): void {
  if (depth === move.path.length) return checkStruct(move, isNewer, struct)
  const name = move.path[depth]
  const items = struct[name]
  if (!Array.isArray(items)) return
  let index = 0
  try {
    for (; index < items.length; index++) checkBelow(move, isNewer, items[index] as Struct, depth + 1)
  } catch (error) {
    throw within(error, `${name}[${index}]`)
  }
}

/** A user's schema of the same name may lack the field that the data moved to. The decoded form shows that. */
function hasOwnShape(move: Move, isNewer: boolean, body: object): boolean {
  const [struct] = move.path.reduce<Struct[]>(
    (structs, name) => structs.flatMap((each) => (each[name] ?? []) as Struct[]),
    [body as Struct],
  )
  return Object.keys(isNewer ? move.newer : move.older)[0] in struct
}

/** Throws if `init`, whose values have been checked, holds data only where other versions of the response have it. */
export function refuseMovedFields(api: Api, version: number, init: object): void {
  moves ??= new Map(Object.entries(movesByApi()))
  for (const move of moves.get(api.name) ?? []) {
    const isNewer = version >= move.movedIn
    if (version < (move.since ?? 0) || move.everyVersionHas === (isNewer ? 'older' : 'newer')) continue
    try {
      checkBelow(move, isNewer, init as Struct, 0)
    } catch (error) {
      if (hasOwnShape(move, isNewer, stepsOf(api.response).fill(init, version, FOR_ANY_VERSION)))
        throw within(error, '', `${api.name} v${version} response`)
    }
  }
}
