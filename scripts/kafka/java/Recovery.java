import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;

/** What Java's producer makes of the errors that a test injects. */
class Recovery {
  /** Writes two records, or runs two transactions, and gives each outcome as a word. */
  static Object run(JsonNode ask) {
    var producer = new KafkaProducer<>(Clients.settingsOf(ask), new StringSerializer(), new StringSerializer());
    boolean isTransactional = ask.get("settings").has("transactional.id");
    List<String> outcomes = new ArrayList<>();
    try {
      if (isTransactional) producer.initTransactions();
      for (int round = 0; round < 2; round++) outcomes.add(isTransactional ? transact(producer) : write(producer));
    } catch (RuntimeException error) {
      outcomes.add("stopped");
    } finally {
      producer.close(Duration.ZERO);
    }
    return outcomes;
  }

  private static String write(KafkaProducer<String, String> producer) {
    try {
      producer.send(new ProducerRecord<>("topic", 0, null, "value")).get();
      return "written";
    } catch (Exception error) {
      return "failed";
    }
  }

  @SuppressWarnings({"deprecation", "removal"})
  private static String transact(KafkaProducer<String, String> producer) {
    producer.beginTransaction();
    try {
      write(producer);
      var offsets = Map.of(new TopicPartition("topic", 0), new OffsetAndMetadata(1));
      producer.sendOffsetsToTransaction(offsets, new ConsumerGroupMetadata("group"));
      producer.commitTransaction();
      return "committed";
    } catch (RuntimeException error) {
      producer.abortTransaction();
      return "aborted";
    }
  }
}
