import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.common.TopicPartition;

/** One Java consumer that stays in its group while the oracle answers other questions. */
class Member {
  private static Thread thread;
  private static volatile boolean isWanted;
  private static volatile List<Integer> partitions = List.of();
  private static volatile RuntimeException failure;

  static final List<String> values = new CopyOnWriteArrayList<>();

  static Object start(JsonNode ask) {
    isWanted = true;
    partitions = List.of();
    values.clear();
    thread = new Thread(() -> {
      try (var consumer = Clients.consumer(ask)) {
        consumer.subscribe(List.of(ask.get("topic").asText()));
        while (isWanted) {
          for (var record : consumer.poll(Duration.ofMillis(50))) values.add(new String(record.value()));
          partitions = consumer.assignment().stream().map(TopicPartition::partition).sorted().toList();
        }
      } catch (RuntimeException thrown) {
        failure = thrown;
      }
    });
    thread.start();
    return null;
  }

  static Object assignment() {
    if (failure != null) throw failure;
    return partitions;
  }

  static Object stop() throws InterruptedException {
    isWanted = false;
    thread.join();
    return null;
  }
}
