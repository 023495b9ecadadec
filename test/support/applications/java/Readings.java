import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.function.Function;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.quota.ClientQuotaFilter;

/** What Java's Admin reads of a cluster, under the names that our readers use. `names` are the topics, groups or ids to ask about. */
class Readings {
  private static final Map<Properties, Admin> ADMINS = new HashMap<>();

  static Object read(JsonNode ask) throws Exception {
    Admin admin = ADMINS.computeIfAbsent(Main.settingsOf(ask), Admin::create);
    List<String> names = new ArrayList<>();
    ask.path("names").forEach(name -> names.add(name.asText()));
    return switch (ask.get("what").asText()) {
      case "acls" -> acls(admin);
      case "quotas" -> each(admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().entrySet(),
          entry -> object("entity", entry.getKey().entries(), "quotas", entry.getValue()));
      case "scramCredentials" -> scramCredentials(admin);
      case "delegationTokens" -> delegationTokens(admin);
      case "listedGroups" -> each(admin.listGroups().all().get(), group -> object("groupId", group.groupId(),
          "type", group.type().map(Readings::word), "state", group.groupState().map(String::valueOf), "protocolType", group.protocol()));
      case "classicGroups" -> classicGroups(admin, names);
      case "consumerGroups" -> consumerGroups(admin, names);
      case "shareGroups" -> shareGroups(admin, names);
      case "streamsGroups" -> streamsGroups(admin, names);
      case "producers" -> producers(admin, names.get(0));
      case "listedTransactions" -> each(admin.listTransactions().all().get(), listed -> object(
          "transactionalId", listed.transactionalId(), "producerId", listed.producerId(), "state", listed.state().toString()));
      case "transactions" -> transactions(admin, names);
      case "cluster" -> cluster(admin);
      case "quorum" -> quorum(admin);
      case "logDirs" -> logDirs(admin);
      case "reassignments" -> reassignments(admin);
      case "leaders" -> leaders(admin, names.get(0));
      default -> throw new IllegalArgumentException("cannot read " + ask.get("what"));
    };
  }

  /** Names and values in turn. A long goes as text, as our bigints do. */
  private static Map<String, Object> object(Object... pairs) {
    Map<String, Object> fields = new HashMap<>();
    for (int index = 0; index < pairs.length; index += 2) {
      Object value = pairs[index + 1] instanceof Optional<?> optional ? optional.orElse(null) : pairs[index + 1];
      fields.put((String) pairs[index], value instanceof Long ? value.toString() : value);
    }
    return fields;
  }

  private static <Item> List<Object> each(Collection<Item> items, Function<Item, Object> map) {
    return items.stream().map(map).toList();
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static Object words(Set<AclOperation> operations) {
    return each(operations, Readings::word);
  }

  private static Object places(Collection<TopicPartition> partitions) {
    return each(partitions, place -> object("topic", place.topic(), "partition", place.partition()));
  }

  private static Object acls(Admin admin) throws Exception {
    return each(admin.describeAcls(AclBindingFilter.ANY).values().get(), acl -> object(
        "resourceType", word(acl.pattern().resourceType()), "resourceName", acl.pattern().name(),
        "patternType", word(acl.pattern().patternType()), "principal", acl.entry().principal(), "host", acl.entry().host(),
        "operation", word(acl.entry().operation()), "permissionType", word(acl.entry().permissionType())));
  }

  private static Object scramCredentials(Admin admin) throws Exception {
    List<Object> all = new ArrayList<>();
    admin.describeUserScramCredentials().all().get().forEach((user, described) -> all.addAll(each(described.credentialInfos(),
        info -> object("user", user, "mechanism", info.mechanism().mechanismName(), "iterations", info.iterations()))));
    return all;
  }

  private static Object delegationTokens(Admin admin) throws Exception {
    return each(admin.describeDelegationToken().delegationTokens().get(), token -> {
      var info = token.tokenInfo();
      return object("tokenId", info.tokenId(), "hmac", token.hmacAsBase64String(), "owner", info.ownerAsString(),
          "requester", info.tokenRequesterAsString(), "renewers", info.renewersAsString(), "issueTimestamp", info.issueTimestamp(),
          "expiryTimestamp", info.expiryTimestamp(), "maxTimestamp", info.maxTimestamp());
    });
  }

  private static Object classicGroups(Admin admin, List<String> ids) throws Exception {
    var options = new DescribeClassicGroupsOptions().includeAuthorizedOperations(true);
    return each(admin.describeClassicGroups(ids, options).all().get().values(), group -> object(
        "groupId", group.groupId(), "state", group.state().toString(), "protocolType", group.protocol(),
        "assignor", group.protocolData().isEmpty() ? null : group.protocolData(), "authorizedOperations", words(group.authorizedOperations()),
        "members", each(group.members(), member -> object(
            "memberId", member.consumerId(), "groupInstanceId", member.groupInstanceId(), "clientId", member.clientId(),
            "clientHost", member.host(), "partitions", group.protocol().equals("consumer") ? places(member.assignment().topicPartitions()) : null))));
  }

  private static Object consumerGroups(Admin admin, List<String> ids) throws Exception {
    var options = new DescribeConsumerGroupsOptions().includeAuthorizedOperations(true);
    return each(admin.describeConsumerGroups(ids, options).all().get().values(), group -> object(
        "groupId", group.groupId(), "type", word(group.type()), "state", group.groupState().toString(), "assignor", group.partitionAssignor(),
        "groupEpoch", group.groupEpoch(), "assignmentEpoch", group.targetAssignmentEpoch(), "authorizedOperations", words(group.authorizedOperations()),
        "members", each(group.members(), member -> object(
            "memberId", member.consumerId(), "groupInstanceId", member.groupInstanceId(), "clientId", member.clientId(), "clientHost", member.host(),
            "rackId", member.rackId(), "memberEpoch", member.memberEpoch(), "isClassic", member.upgraded().map(upgraded -> !upgraded),
            "partitions", places(member.assignment().topicPartitions()),
            "targetPartitions", places(member.targetAssignment().orElseThrow().topicPartitions())))));
  }

  private static Object shareGroups(Admin admin, List<String> ids) throws Exception {
    var options = new DescribeShareGroupsOptions().includeAuthorizedOperations(true);
    return each(admin.describeShareGroups(ids, options).all().get().values(), group -> object(
        "groupId", group.groupId(), "state", group.groupState().toString(), "groupEpoch", group.groupEpoch(),
        "assignmentEpoch", group.targetAssignmentEpoch(), "authorizedOperations", words(group.authorizedOperations()),
        "members", each(group.members(), member -> object(
            "memberId", member.consumerId(), "clientId", member.clientId(), "clientHost", member.host(), "rackId", member.rackId(),
            "memberEpoch", member.memberEpoch(), "partitions", places(member.assignment().topicPartitions())))));
  }

  private static Object tasks(StreamsGroupMemberAssignment assignment) {
    List<Object> all = new ArrayList<>();
    Map.of("active", assignment.activeTasks(), "standby", assignment.standbyTasks(), "warmup", assignment.warmupTasks())
        .forEach((role, tasks) -> tasks.forEach(task -> all.addAll(
            each(task.partitions(), partition -> object("subtopologyId", task.subtopologyId(), "partition", partition, "role", role)))));
    return all;
  }

  private static Object offsets(List<StreamsGroupMemberDescription.TaskOffset> offsets) {
    return each(offsets, task -> object("subtopologyId", task.subtopologyId(), "partition", task.partition(), "offset", task.offset()));
  }

  private static Object streamsGroups(Admin admin, List<String> ids) throws Exception {
    var options = new DescribeStreamsGroupsOptions().includeAuthorizedOperations(true);
    return each(admin.describeStreamsGroups(ids, options).all().get().values(), group -> object(
        "groupId", group.groupId(), "state", group.groupState().toString(), "assignor", group.assignorName(), "groupEpoch", group.groupEpoch(),
        "assignmentEpoch", group.targetAssignmentEpoch(), "topologyEpoch", group.topologyEpoch(), "authorizedOperations", words(group.authorizedOperations()),
        "subtopologies", each(group.subtopologies(), part -> object(
            "subtopologyId", part.subtopologyId(), "sourceTopics", part.sourceTopics(), "repartitionSinkTopics", part.repartitionSinkTopics(),
            "repartitionSourceTopics", part.repartitionSourceTopics().keySet(), "stateChangelogTopics", part.stateChangelogTopics().keySet())),
        "members", each(group.members(), member -> object(
            "memberId", member.memberId(), "groupInstanceId", member.instanceId(), "clientId", member.clientId(), "clientHost", member.clientHost(),
            "rackId", member.rackId(), "memberEpoch", member.memberEpoch(), "topologyEpoch", member.topologyEpoch(), "processId", member.processId(),
            "userEndpoint", member.userEndpoint().map(endpoint -> object("host", endpoint.host(), "port", endpoint.port())),
            "clientTags", member.clientTags(), "isClassic", member.isClassic(), "tasks", tasks(member.assignment()),
            "targetTasks", tasks(member.targetAssignment()), "taskOffsets", offsets(member.taskOffsets()), "taskEndOffsets", offsets(member.taskEndOffsets())))));
  }

  private static Object producers(Admin admin, String topic) throws Exception {
    List<Object> all = new ArrayList<>();
    var partitions = List.of(new TopicPartition(topic, 0), new TopicPartition(topic, 1), new TopicPartition(topic, 2));
    admin.describeProducers(partitions).all().get().forEach((place, state) -> all.addAll(each(state.activeProducers(), producer -> object(
        "topic", place.topic(), "partition", place.partition(), "producerId", producer.producerId(), "producerEpoch", producer.producerEpoch(),
        "lastSequence", producer.lastSequence(), "lastTimestamp", producer.lastTimestamp(), "coordinatorEpoch", producer.coordinatorEpoch().orElse(-1),
        "currentTxnStartOffset", producer.currentTransactionStartOffset().orElse(-1)))));
    return all;
  }

  private static Object transactions(Admin admin, List<String> ids) throws Exception {
    return each(admin.describeTransactions(ids).all().get().entrySet(), entry -> {
      var described = entry.getValue();
      return object("transactionalId", entry.getKey(), "state", described.state().toString(), "producerId", described.producerId(),
          "producerEpoch", described.producerEpoch(), "timeoutMs", (int) described.transactionTimeoutMs(),
          "startTimestamp", described.transactionStartTimeMs().orElse(-1), "partitions", places(described.topicPartitions()));
    });
  }

  private static Object cluster(Admin admin) throws Exception {
    var cluster = admin.describeCluster(new DescribeClusterOptions().includeAuthorizedOperations(true));
    return object("clusterId", cluster.clusterId().get(), "authorizedOperations", words(cluster.authorizedOperations().get()),
        "brokers", each(cluster.nodes().get(), node -> object(
            "nodeId", node.id(), "host", node.host(), "port", node.port(), "rack", node.rack(), "isFenced", node.isFenced())));
  }

  private static Object quorum(Admin admin) throws Exception {
    var quorum = admin.describeMetadataQuorum().quorumInfo().get();
    Function<QuorumInfo.ReplicaState, Object> replica = state -> object(
        "nodeId", state.replicaId(), "directoryId", state.replicaDirectoryId().toString(), "logEndOffset", state.logEndOffset(),
        "lastFetchTimestamp", state.lastFetchTimestamp().orElse(-1), "lastCaughtUpTimestamp", state.lastCaughtUpTimestamp().orElse(-1),
        "listeners", each(Optional.ofNullable(quorum.nodes().get(state.replicaId())).map(QuorumInfo.Node::endpoints).orElse(List.of()),
            endpoint -> object("name", endpoint.listener(), "host", endpoint.host(), "port", endpoint.port())));
    return object("leaderId", quorum.leaderId(), "leaderEpoch", (int) quorum.leaderEpoch(), "highWatermark", quorum.highWatermark(),
        "voters", each(quorum.voters(), replica), "observers", each(quorum.observers(), replica));
  }

  private static Object logDirs(Admin admin) throws Exception {
    List<Object> all = new ArrayList<>();
    var nodeIds = admin.describeCluster().nodes().get().stream().map(Node::id).toList();
    admin.describeLogDirs(nodeIds).allDescriptions().get().forEach((nodeId, folders) -> folders.forEach((logDir, folder) -> all.add(object(
        "nodeId", nodeId, "logDir", logDir, "totalBytes", folder.totalBytes().orElse(-1), "isCordoned", folder.isCordoned(),
        "partitions", each(folder.replicaInfos().entrySet(), entry -> object(
            "topic", entry.getKey().topic(), "partition", entry.getKey().partition(), "nodeId", nodeId, "logDir", logDir,
            "sizeBytes", entry.getValue().size(), "offsetLag", entry.getValue().offsetLag(), "isFuture", entry.getValue().isFuture()))))));
    return all;
  }

  private static Object reassignments(Admin admin) throws Exception {
    return each(admin.listPartitionReassignments().reassignments().get().entrySet(), entry -> object(
        "topic", entry.getKey().topic(), "partition", entry.getKey().partition(), "replicas", entry.getValue().replicas(),
        "addingReplicas", entry.getValue().addingReplicas(), "removingReplicas", entry.getValue().removingReplicas()));
  }

  private static Object leaders(Admin admin, String name) throws Exception {
    var topic = admin.describeTopics(List.of(name), new DescribeTopicsOptions().includeAuthorizedOperations(true)).allTopicNames().get().get(name);
    return each(topic.partitions(), info -> object(
        "topic", topic.name(), "topicId", topic.topicId().toString(), "partition", info.partition(),
        "leader", object("nodeId", info.leader().id(), "host", info.leader().host(), "port", info.leader().port()),
        "replicas", each(info.replicas(), Node::id), "isr", each(info.isr(), Node::id),
        // Java has no list of offline replicas, but gives them no address.
        "offlineReplicas", info.replicas().stream().filter(Node::isEmpty).map(Node::id).toList(),
        "authorizedOperations", words(topic.authorizedOperations())));
  }
}
