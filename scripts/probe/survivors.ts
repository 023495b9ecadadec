// The mutants that the probe does not notice on one broker, and why.

const SURVIVORS: [mutants: RegExp, reason: string][] = [
  [/^(Produce|Fetch) spoils nodeEndpoints\./, 'only a second broker sends it, and on two brokers it is noticed'],
  [/^FindCoordinator ignores key$/, 'one broker coordinates every key'],
  [/^Share(Fetch|Acknowledge) spoils nodeEndpoints\./, 'it is sent after a leader has moved, and the probe moves none'],
  [
    /^Fetch ignores (clusterId|replicaId|replicaState\..*|topics\.partitions\.(logStartOffset|replicaDirectoryId|highWatermark))$/,
    'only followers and controllers set it',
  ],
  [/^OffsetForLeaderEpoch ignores replicaId$/, 'Kafka answers the default as it does a consumer'],
  [/^Fetch ignores rackId$/, 'it needs replicas in several racks, and a replica selector'],
  [/^(Produce|DeleteRecords|ListOffsets) ignores timeoutMs$/, 'it limits a wait for replicas or for remote storage'],
  [/^CreateTopics ignores timeoutMs$/, 'its default is a minute, and it matters only when the controller is slower'],
  [/^OffsetCommit ignores retentionTimeMs$/, 'Kafka looks for expired offsets every ten minutes'],
  [/^(JoinGroup ignores reason|LeaveGroup ignores members\.reason)$/, "it goes only to the broker's log"],
  [/^Produce spoils .*\.batchIndexErrorMessage$/, 'the wording of a message is free'],
]

export function reasonFor(mutantName: string): string | undefined {
  return SURVIVORS.find(([mutants]) => mutants.test(mutantName))?.[1]
}
