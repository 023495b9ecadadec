import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Java's producer in `producers.ts`. Its arguments are the broker, the topic, the input, and the two times. */
public class JavaProducer {
  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", args[0],
        "enable.idempotence", true,
        "acks", "all",
        "linger.ms", 5,
        "batch.size", 16 << 10,
        "max.in.flight.requests.per.connection", 5,
        "buffer.memory", 32L << 20);
    List<String[]> events = Files.readAllLines(Path.of(args[2])).stream().map(line -> line.split("\t")).toList();
    var written = new AtomicLong();
    Callback onOutcome = (metadata, error) -> {
      if (error == null) written.incrementAndGet();
    };
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (String ms : List.of(args[3], args[4])) {
        long start = System.nanoTime(), cpuBefore = cpuNanos(), writtenBefore = written.get(), sent = 0;
        for (; System.nanoTime() - start < Long.parseLong(ms) * 1_000_000; sent += events.size())
          for (String[] event : events) producer.send(new ProducerRecord<>(args[1], event[0], event[1]), onOutcome);
        producer.flush();
        if (written.get() - writtenBefore != sent) throw new IllegalStateException("some records failed");
        System.out.printf(
            "{\"written\":%s,\"records\":%s,\"seconds\":%s,\"cpuSeconds\":%s}%n",
            written.get(), sent, (System.nanoTime() - start) / 1e9, (cpuNanos() - cpuBefore) / 1e9);
      }
    }
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }
}
