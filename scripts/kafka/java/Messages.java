import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.utils.Utils;

/**
 * Kafka's generated messages to and from JSON. It goes by reflection because Kafka's own JSON converters leave out
 * records, unknown tags and the fields that a version lacks.
 */
class Messages {
  static byte[] write(JsonNode ask) throws Exception {
    Message message = (Message) fromJson(classOf(ask), ask.get("value"));
    short version = ask.get("version").shortValue();
    ObjectSerializationCache cache = new ObjectSerializationCache();
    ByteBuffer buffer = ByteBuffer.allocate(message.size(cache, version));
    message.write(new ByteBufferAccessor(buffer), cache, version);
    return Utils.toArray(buffer.flip());
  }

  static Object read(JsonNode ask) throws Exception {
    Message message = (Message) classOf(ask).getConstructor().newInstance();
    ByteBuffer buffer = ByteBuffer.wrap(ask.get("bytes").binaryValue());
    message.read(new ByteBufferAccessor(buffer), ask.get("version").shortValue());
    if (buffer.hasRemaining() && !ask.path("allowsSpareBytes").asBoolean()) throw new IllegalStateException(buffer.remaining() + " bytes were not read");
    return toJson(message);
  }

  private static Class<?> classOf(JsonNode ask) throws Exception {
    return Class.forName(ask.get("className").asText());
  }

  @SuppressWarnings("unchecked")
  private static Object fromJson(Type type, JsonNode json) throws Exception {
    if (json.isNull()) return null;
    if (type == boolean.class || type == Boolean.class) return json.booleanValue();
    if (type == byte.class || type == Byte.class) return (byte) json.intValue();
    if (type == short.class || type == Short.class) return json.shortValue();
    if (type == int.class || type == Integer.class) return json.intValue();
    if (type == long.class || type == Long.class) return Long.parseLong(json.asText());
    if (type == double.class || type == Double.class) return Double.parseDouble(json.asText());
    if (type == String.class) return json.textValue();
    if (type == Uuid.class) return Uuid.fromString(json.textValue());
    if (type == byte[].class) return json.binaryValue();
    if (type == ByteBuffer.class) return ByteBuffer.wrap(json.binaryValue());
    if (type == BaseRecords.class) return MemoryRecords.readableRecords(ByteBuffer.wrap(json.binaryValue()));
    if (!json.isArray()) return structFromJson((Class<?>) type, json);

    // An array with a map key is a class of its own, which extends a generic collection.
    boolean isKeyed = type instanceof Class<?>;
    Collection<Object> items = isKeyed ? (Collection<Object>) ((Class<?>) type).getConstructor().newInstance() : new ArrayList<>();
    ParameterizedType generic = (ParameterizedType) (isKeyed ? ((Class<?>) type).getGenericSuperclass() : type);
    for (JsonNode item : json) items.add(fromJson(generic.getActualTypeArguments()[0], item));
    return items;
  }

  private static Message structFromJson(Class<?> type, JsonNode json) throws Exception {
    Message message = (Message) type.getConstructor().newInstance();
    for (Map.Entry<String, JsonNode> entry : json.properties()) {
      if (entry.getKey().equals("unknownTags")) {
        for (JsonNode tag : entry.getValue()) {
          message.unknownTaggedFields().add(new RawTaggedField(tag.get("tag").intValue(), tag.get("data").binaryValue()));
        }
      } else {
        Field field = type.getDeclaredField(entry.getKey());
        field.setAccessible(true);
        field.set(message, fromJson(field.getGenericType(), entry.getValue()));
      }
    }
    return message;
  }

  private static Object toJson(Object value) throws Exception {
    if (value instanceof Long || value instanceof Uuid) return value.toString();
    if (value instanceof ByteBuffer buffer) return Utils.toArray(buffer);
    if (value instanceof MemoryRecords records) return Utils.toArray(records.buffer());
    if (value instanceof RawTaggedField tag) return Map.of("tag", tag.tag(), "data", tag.data());
    if (value instanceof Collection<?> items) {
      List<Object> list = new ArrayList<>();
      for (Object item : items) list.add(toJson(item));
      return list;
    }
    if (!(value instanceof Message message)) return value;

    Map<String, Object> struct = new LinkedHashMap<>();
    for (Field field : message.getClass().getDeclaredFields()) {
      // The schema's fields are the ones with no modifier.
      if ((field.getModifiers() & (Modifier.STATIC | Modifier.PRIVATE)) != 0) continue;
      field.setAccessible(true);
      struct.put(field.getName(), toJson(field.get(message)));
    }
    if (!message.unknownTaggedFields().isEmpty()) struct.put("unknownTags", toJson(message.unknownTaggedFields()));
    return struct;
  }
}
