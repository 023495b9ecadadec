import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.server.config.ServerTopicConfigSynonyms;
import org.apache.kafka.storage.internals.log.LogConfig;
import scala.jdk.javaapi.CollectionConverters;

/** The settings of topics, groups and brokers. It uses reflection for what Kafka 3.9 lacks, as it must compile there too. */
class BrokerSettings {
  private static final String GROUP = "org.apache.kafka.coordinator.group.GroupConfig";
  private static final String BROKER = "org.apache.kafka.server.config.AbstractKafkaConfig";
  private static final String DYNAMIC = "org.apache.kafka.server.config.DynamicBrokerConfig";
  private static final String DYNAMIC_IN_SCALA = "kafka.server.DynamicBrokerConfig$";

  @SuppressWarnings("unchecked")
  private static <Value> Value field(Class<?> type, Object owner, String name) throws Exception {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return (Value) field.get(owner);
  }

  private static <Value> Value constant(String type, String name) throws Exception {
    return field(Class.forName(type), null, name);
  }

  /** A validator's class and fields, and its own account of itself for one that is only code. */
  private static Object validator(Object validator) throws Exception {
    if (validator == null) return null;
    Map<String, Object> described = new HashMap<>(Map.of("kind", validator.getClass().getSimpleName(), "text", validator.toString()));
    for (Field field : validator.getClass().getDeclaredFields()) {
      Object value = field(validator.getClass(), validator, field.getName());
      if (value instanceof Number) described.put(field.getName(), value.toString());
      if (value instanceof Boolean) described.put(field.getName(), value);
      if (value instanceof Collection<?> items) described.put(field.getName(), items.stream().map(String::valueOf).toList());
      if (value instanceof ConfigDef.ValidString inner) described.put("validStrings", field(inner.getClass(), inner, "validStrings"));
    }
    return described;
  }

  private static Map<String, Map<String, Object>> keys(ConfigDef definition) throws Exception {
    Map<String, Map<String, Object>> keys = new TreeMap<>();
    for (ConfigDef.ConfigKey key : definition.configKeys().values()) {
      Map<String, Object> described = new HashMap<>(Map.of("type", key.type.name(), "isInternal", key.internalConfig));
      described.put("default", key.hasDefault() ? ConfigDef.convertToString(key.defaultValue, key.type) : null);
      described.put("validator", validator(key.validator));
      keys.put(key.name, described);
    }
    return keys;
  }

  @SuppressWarnings("unchecked")
  static Object definitions() throws Exception {
    var topic = keys(LogConfig.configDefCopy());
    boolean isKafka3 = topic.containsKey("message.format.version");
    var group = keys(isKafka3 ? new ConfigDef() : constant(GROUP, "CONFIG_DEF"));
    var broker = keys(constant(BROKER, "CONFIG_DEF"));
    Map<String, String> factors = new TreeMap<>();
    ServerTopicConfigSynonyms.TOPIC_CONFIG_SYNONYMS.forEach((name, synonym) -> topic.get(name).put("synonyms", List.of(synonym)));
    ServerTopicConfigSynonyms.ALL_TOPIC_CONFIG_SYNONYMS.values().forEach(
        synonyms -> synonyms.forEach(synonym -> factors.put(synonym.name(), synonym.converter().apply("1"))));
    Map<String, Optional<String>> ofGroups = isKafka3 ? Map.of() : constant(GROUP, "ALL_GROUP_CONFIG_SYNONYMS");
    ofGroups.forEach((name, synonym) -> group.get(name).put("synonyms", synonym.stream().toList()));
    Class<?> dynamic = Class.forName(isKafka3 ? DYNAMIC_IN_SCALA : DYNAMIC);
    Object owner = isKafka3 ? field(dynamic, null, "MODULE$") : null;
    Method synonymsOf = dynamic.getMethod("brokerConfigSynonyms", String.class, boolean.class);
    Map<String, String> modes = (Map<String, String>) dynamic.getMethod("dynamicConfigUpdateModes").invoke(owner);
    for (var entry : broker.entrySet()) {
      Object synonyms = synonymsOf.invoke(owner, entry.getKey(), false);
      entry.getValue().put("synonyms", synonyms instanceof scala.collection.Seq<?> list ? CollectionConverters.asJava(list) : synonyms);
      entry.getValue().put("updateMode", modes.get(entry.getKey()));
      entry.getValue().put("factor", factors.get(entry.getKey()));
    }
    return Map.of("topic", topic, "group", group, "broker", broker);
  }
}
