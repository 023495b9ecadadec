import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MemoryRecordsBuilder;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;

/** Record batches, written and read by Kafka's library. */
class Batches {
  static byte[] write(JsonNode ask) throws IOException {
    long logAppendTime = ask.path("logAppendTime").asLong(-1);
    MemoryRecordsBuilder builder = new MemoryRecordsBuilder(
        ByteBuffer.allocate(1024),
        (byte) ask.path("magic").asInt(2),
        Compression.of(ask.path("compression").asText("none")).build(),
        logAppendTime < 0 ? TimestampType.CREATE_TIME : TimestampType.LOG_APPEND_TIME,
        ask.path("baseOffset").asLong(0),
        logAppendTime,
        ask.path("producerId").asLong(-1),
        (short) ask.path("producerEpoch").asInt(-1),
        ask.path("firstSequence").asInt(-1),
        ask.path("transactional").asBoolean(false),
        false,
        ask.path("partitionLeaderEpoch").asInt(-1),
        Integer.MAX_VALUE);
    for (JsonNode record : ask.get("records")) {
      long offset = record.get("offset").asLong();
      byte[] key = record.path("key").binaryValue();
      builder.appendWithOffset(offset, record.get("timestamp").asLong(), key, record.path("value").binaryValue(), headersOf(record));
    }
    return Utils.toArray(builder.build().buffer());
  }

  static byte[] writeMarker(JsonNode ask) {
    ControlRecordType type = ControlRecordType.valueOf(ask.get("outcome").asText().toUpperCase());
    MemoryRecords marker = MemoryRecords.withEndTransactionMarker(
        ask.get("baseOffset").asLong(),
        ask.get("timestamp").asLong(),
        -1,
        ask.get("producerId").asLong(),
        ask.get("producerEpoch").shortValue(),
        new EndTransactionMarker(type, ask.get("coordinatorEpoch").intValue()));
    return Utils.toArray(marker.buffer());
  }

  /** What the log cleaner leaves of batches if it keeps the offsets in `kept`. It gives tombstones and markers a horizon. */
  static byte[] clean(JsonNode ask) throws Exception {
    List<Long> kept = new ArrayList<>();
    for (JsonNode offset : ask.get("kept")) kept.add(offset.asLong());
    var filter = new MemoryRecords.RecordFilter(ask.path("deleteHorizon").asLong(), 0) {
      protected BatchRetentionResult checkBatchRetention(RecordBatch batch) {
        return new BatchRetentionResult(BatchRetention.RETAIN_EMPTY, batch.isControlBatch());
      }

      protected boolean shouldRetainRecord(RecordBatch batch, Record record) {
        return kept.contains(record.offset());
      }
    };
    // The releases differ in this method's parameters, and in the package of its BufferSupplier.
    var filterTo = Arrays.stream(MemoryRecords.class.getMethods()).filter(m -> m.getName().equals("filterTo")).findAny().get();
    List<Object> arguments = new ArrayList<>();
    for (Class<?> type : filterTo.getParameterTypes()) {
      if (type.isInstance(filter)) arguments.add(filter);
      else if (type == ByteBuffer.class) arguments.add(ByteBuffer.allocate(1 << 20));
      else if (type == int.class) arguments.add(1 << 20);
      else arguments.add(type.getSimpleName().equals("BufferSupplier") ? type.getField("NO_CACHING").get(null) : null);
    }
    var records = MemoryRecords.readableRecords(ByteBuffer.wrap(ask.get("bytes").binaryValue()));
    return Utils.toArray(((MemoryRecords.FilterResult) filterTo.invoke(records, arguments.toArray())).outputBuffer().flip());
  }

  static Object read(JsonNode ask) throws IOException {
    List<Object> batches = new ArrayList<>();
    for (RecordBatch batch : MemoryRecords.readableRecords(ByteBuffer.wrap(ask.get("bytes").binaryValue())).batches()) {
      batch.ensureValid();
      List<Object> records = new ArrayList<>();
      for (Record record : batch) {
        record.ensureValid();
        byte[] key = Utils.toNullableArray(record.key());
        records.add(describe(record.offset(), record.timestamp(), key, Utils.toNullableArray(record.value()), record.headers()));
      }
      Map<String, Object> facts = new HashMap<>();
      facts.put("magic", batch.magic());
      facts.put("baseOffset", Long.toString(batch.baseOffset()));
      facts.put("nextOffset", Long.toString(batch.nextOffset()));
      facts.put("partitionLeaderEpoch", batch.partitionLeaderEpoch());
      facts.put("crc", batch.checksum());
      facts.put("compression", batch.compressionType().name);
      facts.put("timestampType", batch.timestampType() == TimestampType.LOG_APPEND_TIME ? "log_append_time" : "create_time");
      facts.put("transactional", batch.isTransactional());
      facts.put("control", batch.isControlBatch());
      facts.put("maxTimestamp", Long.toString(batch.maxTimestamp()));
      facts.put("producerId", Long.toString(batch.producerId()));
      facts.put("producerEpoch", batch.producerEpoch());
      facts.put("firstSequence", batch.baseSequence());
      facts.put("records", records);
      batches.add(facts);
    }
    return batches;
  }

  static Header[] headersOf(JsonNode record) throws IOException {
    List<Header> headers = new ArrayList<>();
    for (JsonNode header : record.path("headers")) {
      headers.add(new RecordHeader(header.get("key").textValue(), header.get("value").binaryValue()));
    }
    return headers.toArray(new Header[0]);
  }

  static Map<String, Object> describe(long offset, long timestamp, byte[] key, byte[] value, Header[] headers) {
    List<Object> described = new ArrayList<>();
    for (Header header : headers) {
      Map<String, Object> pair = new HashMap<>(Collections.singletonMap("value", header.value()));
      pair.put("key", header.key());
      described.add(pair);
    }
    Map<String, Object> record = new HashMap<>();
    record.put("offset", Long.toString(offset));
    record.put("timestamp", Long.toString(timestamp));
    record.put("key", key);
    record.put("value", value);
    record.put("headers", described);
    return record;
  }
}
