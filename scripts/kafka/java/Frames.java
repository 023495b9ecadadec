import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.requests.AbstractResponse;

/** Whether Kafka's library reads whole frames: the header, the body and every record. */
class Frames {
  /** Gives what was thrown for each frame, or null if it was read. */
  static Object read(JsonNode ask) throws IOException {
    ApiMessageType api = ApiMessageType.fromApiKey(ask.get("apiKey").shortValue());
    List<String> outcomes = new ArrayList<>();
    for (JsonNode frame : ask.get("frames")) {
      ByteBuffer buffer = ByteBuffer.wrap(frame.binaryValue());
      try {
        readFrame(buffer, api, ask.get("version").shortValue(), ask.get("isResponse").booleanValue());
        outcomes.add(null);
      } catch (Exception | OutOfMemoryError thrown) {
        // Java allocates what some lengths say before it checks them.
        outcomes.add(thrown.toString());
      }
    }
    return outcomes;
  }

  private static void readFrame(ByteBuffer frame, ApiMessageType api, short version, boolean isResponse) throws Exception {
    int size = frame.getInt();
    ByteBuffer buffer = frame.slice().limit(size);
    ByteBufferAccessor readable = new ByteBufferAccessor(buffer);
    if (isResponse) new ResponseHeaderData(readable, api.responseHeaderVersion(version));
    else new RequestHeaderData(readable, api.requestHeaderVersion(version));
    if (isResponse && api == ApiMessageType.API_VERSIONS) {
      // A client reads this one with code of its own, which falls back on version 0. Its argument differs by release.
      for (var parse : AbstractResponse.class.getMethods()) {
        if (!parse.getName().equals("parseResponse") || parse.getParameterTypes()[0] != ApiKeys.class) continue;
        parse.invoke(null, ApiKeys.API_VERSIONS, parse.getParameterTypes()[1] == ByteBuffer.class ? buffer : readable, version);
      }
      return;
    }
    Message body = isResponse ? api.newResponse() : api.newRequest();
    body.read(readable, version);
    readRecordsIn(body);
  }

  private static void readRecordsIn(Object value) throws Exception {
    if (value instanceof MemoryRecords records) {
      for (RecordBatch batch : records.batches()) {
        batch.ensureValid();
        for (Record record : batch) {
          record.ensureValid();
          // Some of these are parsed only when they are asked for.
          record.key();
          record.value();
          for (Header header : record.headers()) header.key();
        }
      }
    } else if (value instanceof Collection<?> items) {
      for (Object item : items) readRecordsIn(item);
    } else if (value instanceof Message message) {
      for (Field field : message.getClass().getDeclaredFields()) {
        // The schema's fields are the ones with no modifier. A piece of a snapshot starts and ends anywhere.
        if ((field.getModifiers() & (Modifier.STATIC | Modifier.PRIVATE)) != 0 || field.getName().equals("unalignedRecords")) continue;
        field.setAccessible(true);
        readRecordsIn(field.get(message));
      }
    }
  }
}
