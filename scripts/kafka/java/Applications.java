import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** What whole applications do with Java's clients. `settings` holds their properties. */
class Applications {
  private static final int MAX_POLLS = 600;

  static Object createTopic(JsonNode ask) throws Exception {
    try (var admin = Admin.create(Clients.settingsOf(ask))) {
      String topic = ask.get("topic").asText();
      return admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).topicId(topic).get().toString();
    }
  }

  /** All that an admin client can list, each described again by its id or name. */
  @SuppressWarnings("removal")
  static Object inventory(JsonNode ask) throws Exception {
    try (var admin = Admin.create(Clients.settingsOf(ask))) {
      var ids = admin.listTopics().listings().get().stream().map(listing -> listing.topicId()).toList();
      var topics = new TreeSet<String>();
      admin.describeTopics(TopicCollection.ofTopicIds(ids)).allTopicIds().get().values().forEach(topic -> topics.add(topic.name()));
      admin.describeTopics(topics).allTopicNames().get();
      admin.describeConfigs(topics.stream().map(name -> new ConfigResource(ConfigResource.Type.TOPIC, name)).toList()).all().get();

      var groupIds = admin.listConsumerGroups().all().get().stream().map(group -> group.groupId()).toList();
      Map<String, Object> offsets = new HashMap<>();
      for (String groupId : admin.describeConsumerGroups(groupIds).all().get().keySet()) {
        Map<String, Long> committed = new HashMap<>();
        admin.listConsumerGroupOffsets(groupId).partitionsToOffsetAndMetadata().get()
            .forEach((partition, offset) -> committed.put(partition.toString(), offset.offset()));
        offsets.put(groupId, committed);
      }

      var transactionalIds = admin.listTransactions().all().get().stream().map(listing -> listing.transactionalId()).toList();
      var transactions = new TreeSet<>(admin.describeTransactions(transactionalIds).all().get().keySet());
      return Map.of("topics", topics, "offsets", offsets, "transactions", transactions);
    }
  }

  /** Joins a group, and copies `count` records to the topic `to` in one transaction, with their offsets. */
  static Object copy(JsonNode ask) {
    try (var consumer = Clients.consumer(ask);
        var producer = new KafkaProducer<>(Clients.settingsOf(ask), new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.initTransactions();
      consumer.subscribe(List.of(ask.get("topic").asText()));
      producer.beginTransaction();
      List<String> values = new ArrayList<>();
      Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
      for (int polls = 0; values.size() < ask.get("count").asInt() && polls < MAX_POLLS; polls++) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          values.add(new String(record.value()));
          producer.send(new ProducerRecord<>(ask.get("to").asText(), record.key(), record.value()));
          offsets.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
        }
      }
      producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
      producer.commitTransaction();
      return values;
    }
  }

  /** Copies each poll's records to `to` in a transaction with their offsets, up to the value `last`. It catches nothing. */
  static Object pipeline(JsonNode ask) {
    try (var consumer = Clients.consumer(ask);
        var producer = new KafkaProducer<>(Clients.settingsOf(ask), new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.initTransactions();
      consumer.subscribe(List.of(ask.get("topic").asText()));
      int transactions = 0;
      for (boolean isDone = false; !isDone; ) {
        var records = consumer.poll(Duration.ofMillis(100));
        if (records.isEmpty()) continue;
        producer.beginTransaction();
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (var record : records) {
          producer.send(new ProducerRecord<>(ask.get("to").asText(), record.partition(), record.key(), record.value()));
          offsets.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
          isDone |= new String(record.value()).equals(ask.get("last").asText());
        }
        producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
        producer.commitTransaction();
        transactions++;
      }
      return transactions;
    }
  }

  /** Takes `count` values as a member of a share group. */
  static Object share(JsonNode ask) {
    try (var consumer = new KafkaShareConsumer<>(Clients.settingsOf(ask), new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(ask.get("topic").asText()));
      List<String> values = new ArrayList<>();
      for (int polls = 0; values.size() < ask.get("count").asInt() && polls < MAX_POLLS; polls++) {
        for (var record : consumer.poll(Duration.ofMillis(100))) values.add(record.value());
      }
      return values;
    }
  }
}
