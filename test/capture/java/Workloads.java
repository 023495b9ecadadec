import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Each line of input starts a client, as `key=value` words: `does`, `topic`, a few more with no dot, and the client's settings.
 * A client prints its id once it is at work. When the input ends, all close cleanly.
 */
public class Workloads {
  private static volatile boolean isWanted = true;

  public static void main(String[] args) throws Exception {
    List<Thread> threads = new ArrayList<>();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      Map<String, Object> job = new HashMap<>();
      for (String word : line.split(" ")) job.put(word.split("=")[0], word.split("=")[1]);
      Thread thread = new Thread(() -> {
        try {
          if (job.get("does").equals("produce")) produce(job);
          else while (isWanted) consume(job);
        } catch (Exception thrown) {
          thrown.printStackTrace();
          Runtime.getRuntime().halt(1);
        }
      });
      thread.start();
      threads.add(thread);
    }
    isWanted = false;
    for (Thread thread : threads) thread.join(30_000);
    Runtime.getRuntime().halt(0);
  }

  private static int number(Map<String, Object> job, String key, int otherwise) {
    return job.containsKey(key) ? Integer.parseInt((String) job.get(key)) : otherwise;
  }

  /** Every `everyMs` it writes `count` records of `bytes`. With `leavesOpen`, it writes once and never commits. */
  private static void produce(Map<String, Object> job) throws Exception {
    boolean isTransactional = job.containsKey("transactional.id");
    String topic = (String) job.get("topic");
    try (var producer = new KafkaProducer<>(job, new ByteArraySerializer(), new ByteArraySerializer())) {
      if (isTransactional) producer.initTransactions();
      for (int round = 0, key = 0; isWanted; round++, Thread.sleep(number(job, "everyMs", 100))) {
        if (round > 0 && job.containsKey("leavesOpen")) continue;
        if (isTransactional) producer.beginTransaction();
        for (int index = 0; index < number(job, "count", 5); index++)
          producer.send(new ProducerRecord<>(topic, ("" + key++).getBytes(), new byte[number(job, "bytes", 20)]));
        producer.flush();
        if (isTransactional && !job.containsKey("leavesOpen")) {
          if (round % 5 == 4) producer.abortTransaction();
          else producer.commitTransaction();
        }
        if (round == 0) System.out.println(job.get("client.id"));
      }
    }
  }

  /** It takes `workMs` for the records of each poll. With `closesAfter`, it closes after so many, and a new consumer follows. */
  private static void consume(Map<String, Object> job) throws Exception {
    try (var consumer = new KafkaConsumer<>(job, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of((String) job.get("topic")));
      for (int polls = 0; isWanted && polls < number(job, "closesAfter", Integer.MAX_VALUE); ) {
        if (consumer.poll(Duration.ofMillis(100)).isEmpty()) continue;
        if (polls++ == 0) System.out.println(job.get("client.id"));
        Thread.sleep(number(job, "workMs", 0));
      }
    }
  }
}
