import com.fasterxml.jackson.databind.JsonNode;
import java.io.StringReader;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.SaslConfigs;
import org.apache.kafka.common.config.SslConfigs;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** How Java reads a client's settings. */
class Settings {
  private static String text(Object value) {
    if (value instanceof List<?> list) return list.stream().map(Settings::text).collect(Collectors.joining(","));
    if (value instanceof Class<?> type) return type.getName();
    return value == null ? null : value == ConfigDef.NO_DEFAULT_VALUE ? "(required)" : value.toString();
  }

  static Object definitions() throws Exception {
    Map<String, Object> keys = new HashMap<>();
    ConsumerConfig.configDef().configKeys().forEach((name, key) -> {
      Map<String, Object> definition = new HashMap<>(Map.of("type", key.type.name().toLowerCase()));
      definition.put("default", text(key.defaultValue));
      keys.put(name, definition);
    });
    Map<String, Object> constants = new HashMap<>();
    for (Class<?> owner : List.of(SslConfigs.class, SaslConfigs.class, CommonClientConfigs.class, ConsumerConfig.class)) {
      for (Field field : owner.getFields()) {
        if (!field.getName().endsWith("_DOC")) constants.put(field.getName(), text(field.get(null)));
      }
    }
    return Map.of("keys", keys, "constants", constants);
  }

  /** The value that a `ConsumerConfig` with these settings has for `key`. */
  static Object value(JsonNode ask) {
    Map<String, Object> settings = Clients.settingsOf(ask);
    settings.put("key.deserializer", ByteArrayDeserializer.class);
    settings.put("value.deserializer", ByteArrayDeserializer.class);
    return text(new ConsumerConfig(settings).values().get(ask.get("key").asText()));
  }

  static Object properties(JsonNode ask) throws Exception {
    Properties properties = new Properties();
    properties.load(new StringReader(ask.get("text").asText()));
    // As UTF-16 units, since an escape can make a lone surrogate.
    return properties.stringPropertyNames().stream()
        .map(name -> List.of(name.chars().toArray(), properties.getProperty(name).chars().toArray()))
        .toList();
  }

  static Object jaasOptions(JsonNode ask) {
    var settings = Map.of(SaslConfigs.SASL_JAAS_CONFIG, new Password(ask.get("text").asText()));
    return JaasContext.loadClientContext(settings).configurationEntries().get(0).getOptions();
  }

  static Object durationMs(JsonNode ask) {
    Duration duration = Duration.parse(ask.get("text").asText());
    if (duration.isNegative()) throw new IllegalArgumentException("negative");
    return duration.toMillis();
  }
}
