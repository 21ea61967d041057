import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Branched;

/** The log job in Kafka Streams: LogJob BROKERS GUARANTEE COUNT DIRECTORY (TOPIC OUTPUT REJECTED)... */
public final class LogJob {
  private static final ObjectMapper JSON = new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
  private static final Set<String> LEVELS = Set.of("DEBUG", "INFO", "WARN", "ERROR");
  private static final List<String> STRINGS = List.of("ts", "host", "service", "level", "message");
  private static final Pattern ACCESS_LINE = Pattern.compile("(\\S++) \\S++ (\\S++) \\[([^\\]]++)\\] \"(\\S++) (\\S++) "
      + "[^\"]*+\" (\\d++) (?:(\\d++)|-) \"([^\"]*+)\" \"([^\"]*+)\"");

  private record Outcome(boolean isParsed, byte[] bytes) {}

  private static boolean isValid(JsonNode record) {
    for (String name : STRINGS) {
      if (!record.path(name).isTextual()) return false;
    }
    JsonNode id = record.path("id");
    return (id.isInt() || id.isLong()) && LEVELS.contains(record.get("level").textValue())
        && (!record.hasNonNull("trace_id") || record.get("trace_id").isTextual());
  }

  private static Outcome parse(byte[] line) {
    try {
      if (JSON.readTree(line) instanceof ObjectNode record && isValid(record)) {
        Matcher found = ACCESS_LINE.matcher(record.remove("message").textValue());
        if (found.matches()) {
          String bytes = found.group(7);
          record.put("client", found.group(1)).put("user", found.group(2)).put("time", found.group(3));
          record.put("method", found.group(4)).put("path", found.group(5));
          record.put("status", Long.parseLong(found.group(6))).put("bytes", bytes == null ? null : Long.valueOf(bytes));
          record.put("referrer", found.group(8)).put("agent", found.group(9));
          return new Outcome(true, JSON.writeValueAsBytes(record));
        }
      }
      return new Outcome(false, line);
    } catch (IOException | NumberFormatException malformed) {
      return new Outcome(false, line);
    }
  }

  private static void run(Properties settings, int count, String topic, String output, String rejected)
      throws InterruptedException {
    CountDownLatch left = new CountDownLatch(count);
    StreamsBuilder builder = new StreamsBuilder();
    builder.<byte[], byte[]>stream(topic)
        .mapValues(LogJob::parse)
        .peek((key, outcome) -> left.countDown())
        .split()
        .branch(
            (key, outcome) -> outcome.isParsed(), Branched.withConsumer(s -> s.mapValues(Outcome::bytes).to(output)))
        .defaultBranch(Branched.withConsumer(s -> s.mapValues(Outcome::bytes).to(rejected)));
    settings.put("application.id", output);
    try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
      streams.start();
      left.await();
    }
  }

  private static long cpuMilliseconds() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis();
  }

  public static void main(String[] arguments) throws InterruptedException {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("processing.guarantee", arguments[1]);
    settings.put("state.dir", arguments[3]);
    settings.put("default.key.serde", Serdes.ByteArraySerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("commit.interval.ms", 500);
    settings.put("producer.batch.size", 262144);
    settings.put("producer.linger.ms", 40);
    for (int at = 4; at < arguments.length; at += 3) {
      long start = System.nanoTime();
      long cpuStart = cpuMilliseconds();
      run(settings, Integer.parseInt(arguments[2]), arguments[at], arguments[at + 1], arguments[at + 2]);
      System.out.printf(
          "took %d ms, %d ms of CPU%n", (System.nanoTime() - start) / 1000000, cpuMilliseconds() - cpuStart);
    }
  }
}
