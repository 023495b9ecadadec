import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.utils.Utils;

/** Answers each JSON line with one: {"result": …}, or {"thrown": …} where Kafka's library threw. */
public class Oracle {
  interface Operations {
    Object answer(JsonNode ask) throws Exception;
  }

  public static void main(String[] args) throws Exception {
    serve(Oracle::answer);
  }

  static void serve(Operations operations) throws Exception {
    ObjectMapper json = new ObjectMapper();
    json.getFactory().setStreamReadConstraints(StreamReadConstraints.builder().maxStringLength(1 << 28).build());
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      try {
        out.println(json.writeValueAsString(Collections.singletonMap("result", operations.answer(json.readTree(line)))));
      } catch (Exception thrown) {
        Throwable cause = thrown.getCause() == null ? thrown : thrown.getCause();
        out.println(json.writeValueAsString(Map.of("thrown", cause.toString())));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private static Object answer(JsonNode ask) throws Exception {
    return switch (ask.get("operation").asText()) {
      case "errors" -> errors();
      case "constants" -> constants(Class.forName(ask.get("className").asText()));
      case "headerVersions" -> headerVersions(ask);
      case "murmur2" -> Utils.murmur2(ask.get("bytes").binaryValue());
      case "certificateSubject" -> certificateSubject(ask.get("bytes").binaryValue());
      case "writeMessage" -> Messages.write(ask);
      case "readMessage" -> Messages.read(ask);
      case "readFrames" -> Frames.read(ask);
      case "writeBatch" -> Batches.write(ask);
      case "writeMarker" -> Batches.writeMarker(ask);
      case "cleanBatches" -> Batches.clean(ask);
      case "readBatches" -> Batches.read(ask);
      case "produce" -> Clients.produce(ask);
      case "recover" -> Recovery.run(ask);
      case "consume" -> Clients.consume(ask);
      case "resume" -> Clients.resume(ask);
      case "createTopic" -> Applications.createTopic(ask);
      case "inventory" -> Applications.inventory(ask);
      case "copy" -> Applications.copy(ask);
      case "pipeline" -> Applications.pipeline(ask);
      case "share" -> Applications.share(ask);
      case "queues" -> Queues.answer(ask);
      case "settingDefinitions" -> Settings.definitions();
      case "settingValue" -> Settings.value(ask);
      case "brokerSettingDefinitions" -> BrokerSettings.definitions();
      case "properties" -> Settings.properties(ask);
      case "jaasOptions" -> Settings.jaasOptions(ask);
      case "durationMs" -> Settings.durationMs(ask);
      case "writeUserData" -> Assignors.writeUserData(ask);
      case "readUserData" -> Assignors.readUserData(ask);
      case "assign" -> Assignors.assign(ask);
      case "startMember" -> Member.start(ask);
      case "memberAssignment" -> Member.assignment();
      case "memberValues" -> Member.values;
      case "stopMember" -> Member.stop();
      case "openConsumer" -> Consumers.open(ask);
      case "lookAtConsumer" -> Consumers.look(ask);
      case "closeConsumer" -> Consumers.close(ask);
      default -> throw new IllegalArgumentException("unknown operation " + ask.get("operation"));
    };
  }

  private static Object errors() {
    List<Object> table = new ArrayList<>();
    for (Errors error : Errors.values()) {
      boolean retriable = error.exception() instanceof RetriableException;
      table.add(Map.of("name", error.name(), "code", error.code(), "retriable", retriable));
    }
    return table;
  }

  /** The constants of an enum with the number that each holds, or the static numbers of any other class. */
  private static Object constants(Class<?> type) throws Exception {
    Map<String, Object> numbers = new HashMap<>();
    for (Field field : type.getDeclaredFields()) {
      boolean isNumber = List.of(byte.class, short.class, int.class, long.class).contains(field.getType());
      if (!isNumber || Modifier.isStatic(field.getModifiers()) == type.isEnum()) continue;
      field.setAccessible(true);
      if (type.isEnum()) {
        for (Object constant : type.getEnumConstants()) numbers.putIfAbsent(((Enum<?>) constant).name(), field.get(constant));
      } else numbers.put(field.getName(), field.get(null));
    }
    return numbers;
  }

  /** What a broker makes a principal of. */
  private static String certificateSubject(byte[] bytes) throws Exception {
    var certificate = CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(bytes));
    return ((X509Certificate) certificate).getSubjectX500Principal().getName();
  }

  private static Object headerVersions(JsonNode ask) {
    ApiMessageType api = ApiMessageType.fromApiKey(ask.get("apiKey").shortValue());
    short version = ask.get("version").shortValue();
    return Map.of("request", api.requestHeaderVersion(version), "response", api.responseHeaderVersion(version));
  }
}
