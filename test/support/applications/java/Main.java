import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Map;
import java.util.Properties;

/** Answers each JSON line with one, as the oracle does. `settings` holds a client's properties. */
public class Main {
  public static void main(String[] args) throws Exception {
    ObjectMapper json = new ObjectMapper();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      try {
        out.println(json.writeValueAsString(Collections.singletonMap("result", answer(json.readTree(line)))));
      } catch (Exception thrown) {
        thrown.printStackTrace();
        out.println(json.writeValueAsString(Map.of("thrown", thrown.toString())));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private static Object answer(JsonNode ask) throws Exception {
    return switch (ask.get("operation").asText()) {
      case "produce" -> Producers.produce(ask);
      case "copy" -> Producers.copy(ask);
      case "fence" -> Producers.fence(ask);
      case "join" -> Members.join(ask);
      case "values" -> Members.values(ask);
      case "leave" -> Members.leave(ask);
      case "share" -> Shares.consume(ask);
      case "administer" -> Administration.tour(ask);
      case "read" -> Readings.read(ask);
      case "startCounting" -> WordCount.start(ask);
      case "stopCounting" -> WordCount.stop();
      case "tool" -> Tools.run(ask);
      default -> throw new IllegalArgumentException("unknown operation " + ask.get("operation"));
    };
  }

  static Properties settingsOf(JsonNode ask) {
    Properties settings = new Properties();
    ask.get("settings").properties().forEach(entry -> settings.put(entry.getKey(), entry.getValue().asText()));
    return settings;
  }

  /** For a loop that waits: the callback throws after a minute. */
  static Runnable deadline(String awaited) {
    long end = System.currentTimeMillis() + 60_000;
    return () -> {
      if (System.currentTimeMillis() > end) throw new IllegalStateException("timed out waiting for " + awaited);
    };
  }
}
