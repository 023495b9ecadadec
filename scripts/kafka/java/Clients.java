import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Java's producer and consumer against a real broker. `settings` holds their properties. */
class Clients {
  static Map<String, Object> settingsOf(JsonNode ask) {
    Map<String, Object> settings = new HashMap<>();
    ask.get("settings").properties().forEach(entry -> settings.put(entry.getKey(), entry.getValue().asText()));
    return settings;
  }

  static KafkaConsumer<byte[], byte[]> consumer(JsonNode ask) {
    return new KafkaConsumer<>(settingsOf(ask), new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  /** Gives each record's partition. With an `outcome`, the records go in a transaction that ends so. */
  static Object produce(JsonNode ask) throws Exception {
    String outcome = ask.path("outcome").asText("");
    try (var producer = new KafkaProducer<>(settingsOf(ask), new ByteArraySerializer(), new ByteArraySerializer())) {
      if (!outcome.isEmpty()) {
        producer.initTransactions();
        producer.beginTransaction();
      }
      List<Future<RecordMetadata>> sent = new ArrayList<>();
      for (JsonNode record : ask.get("records")) {
        Long timestamp = record.has("timestamp") ? record.get("timestamp").asLong() : null;
        byte[] key = record.path("key").binaryValue();
        byte[] value = record.path("value").binaryValue();
        var headers = List.of(Batches.headersOf(record));
        sent.add(producer.send(new ProducerRecord<>(ask.get("topic").asText(), null, timestamp, key, value, headers)));
      }
      producer.flush();
      List<Integer> partitions = new ArrayList<>();
      for (Future<RecordMetadata> result : sent) partitions.add(result.get().partition());
      if (outcome.equals("commit")) producer.commitTransaction();
      if (outcome.equals("abort")) producer.abortTransaction();
      return partitions;
    }
  }

  /** Takes `count` records of partition 0 from the group's offset on, commits, and gives their offsets. */
  static Object resume(JsonNode ask) {
    try (var consumer = consumer(ask)) {
      consumer.assign(List.of(new TopicPartition(ask.get("topic").asText(), 0)));
      List<Long> offsets = new ArrayList<>();
      for (int polls = 0; offsets.size() < ask.get("count").asInt() && polls < 600; polls++) {
        for (var record : consumer.poll(Duration.ofMillis(100))) offsets.add(record.offset());
      }
      consumer.commitSync();
      return offsets;
    }
  }

  /** Reads every partition of a topic from its start to its present end. */
  static Object consume(JsonNode ask) {
    try (var consumer = consumer(ask)) {
      List<TopicPartition> partitions = new ArrayList<>();
      for (var info : consumer.partitionsFor(ask.get("topic").asText())) {
        partitions.add(new TopicPartition(info.topic(), info.partition()));
      }
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      List<Object> records = new ArrayList<>();
      long deadline = System.currentTimeMillis() + 60_000;
      while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
        if (System.currentTimeMillis() > deadline) throw new IllegalStateException("the end was not reached in a minute");
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(100))) {
          records.add(Batches.describe(record.offset(), record.timestamp(), record.key(), record.value(), record.headers().toArray()));
        }
      }
      return records;
    }
  }
}
