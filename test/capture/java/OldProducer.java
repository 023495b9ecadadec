import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** For the client of Kafka 0.10. It writes to a topic until its input ends. The arguments are the servers and the topic. */
public class OldProducer {
  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "client.id", "legacy");
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    new Thread(() -> {
      try {
        for (;; Thread.sleep(500)) producer.send(new ProducerRecord<>(args[1], "old"));
      } catch (InterruptedException unexpected) {
        throw new IllegalStateException(unexpected);
      }
    }).start();
    System.in.read();
    Runtime.getRuntime().halt(0);
  }
}
