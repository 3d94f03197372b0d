package steplens.spark;

import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.JavaUtils;
import scala.Tuple2;
import steplens.Profiler;

/** What is set under {@code spark.steplens.profile}, checked. */
final class Settings {
  static final String PREFIX = "spark.steplens.profile.";
  /** Spark's id for the one executor of local mode. */
  static final String LOCAL_EXECUTOR = "driver";

  /** Empty when profiling is off. */
  final String pathPrefix;
  final Predicate<String> executors;
  final Ranges seconds;
  final Ranges jobs;
  final Ranges stages;
  final int taskLimitPerStage;
  final int driverPollMillis;
  final boolean compressed;
  final Profiler.Config profiler;
  /** Keys under the prefix that mean nothing, most likely misspelt. */
  final Set<String> unknownKeys = new TreeSet<>();

  private final SparkConf conf;

  /** Throws an IllegalArgumentException that names the setting at fault. */
  Settings(SparkConf conf) {
    this.conf = conf;
    for (Tuple2<String, String> entry : conf.getAllWithPrefix(PREFIX)) {
      unknownKeys.add(PREFIX + entry._1());
    }
    pathPrefix = get("pathPrefix", "", text -> text);
    executors = get("executors", "0", Settings::executors);
    seconds = get("timeRangesInSeconds", "", Settings::timeRanges);
    jobs = get("jobs", "", Ranges::parse);
    stages = get("stages", "", Ranges::parse);
    taskLimitPerStage = get("taskLimitPerStage", "0", Integer::parseInt);
    driverPollMillis = get("driverPollMillis", "1000", Settings::positive);
    compressed = get("compression", "zstd", text -> choice(text, "zstd", "none") == 0);

    Profiler.Config.Builder builder = new Profiler.Config.Builder();
    get("writeBufferSize", "8m", text -> builder.withWriteBufferSize(JavaUtils.byteStringAsBytes(text)));
    get("flushPeriodMillis", "1000", text -> builder.withFlushPeriodMillis(Integer.parseInt(text)));
    get("asyncAllocCapture", "false", text -> builder.withAllocAsyncCapturing(choice(text, "true", "false") == 0));
    get("cuda", "auto", text -> builder.withCuda(Profiler.Cuda.values()[choice(text, "auto", "required", "off")]));
    get("cuptiPath", "", text -> builder.withCuptiPath(text.isEmpty() ? null : text));
    profiler = builder.build();

    if (followsWork() && !seconds.isEmpty()) {
      throw new IllegalArgumentException(PREFIX + "timeRangesInSeconds cannot be set together with jobs or stages");
    }
  }

  /** Whether jobs or stages decide when to collect. */
  boolean followsWork() {
    return !jobs.isEmpty() || !stages.isEmpty();
  }

  private <T> T get(String name, String fallback, Function<String, T> parse) {
    String key = PREFIX + name;
    unknownKeys.remove(key);
    String text = conf.get(key, fallback).trim();
    try {
      return parse.apply(text);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(key + " cannot be '" + text + "': " + e.getMessage(), e);
    }
  }

  private static Predicate<String> executors(String text) {
    if (text.equals("all")) {
      return id -> true;
    }
    if (text.equals(LOCAL_EXECUTOR)) {
      return LOCAL_EXECUTOR::equals;
    }
    Ranges ids = Ranges.parse(text);
    return id ->
        id.matches("\\d{1,9}") ? ids.contains(Integer.parseInt(id)) : id.equals(LOCAL_EXECUTOR) && ids.contains(0);
  }

  private static Ranges timeRanges(String text) {
    Ranges ranges = Ranges.parse(text);
    if (ranges.items.stream().anyMatch(item -> item[0] == item[1])) {
      throw new IllegalArgumentException("each range needs a start and a later end, such as 10-30");
    }
    return ranges;
  }

  private static int positive(String text) {
    int number = Integer.parseInt(text);
    if (number <= 0) {
      throw new IllegalArgumentException("expected a number above 0");
    }
    return number;
  }

  private static int choice(String text, String... choices) {
    for (int index = 0; index < choices.length; index++) {
      if (choices[index].equals(text.toLowerCase(Locale.ROOT))) {
        return index;
      }
    }
    throw new IllegalArgumentException("expected " + String.join(" or ", choices));
  }
}
