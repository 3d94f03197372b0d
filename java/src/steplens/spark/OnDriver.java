package steplens.spark;

import java.util.Collections;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks the settings, tells executors how far jobs and stages are, and logs what they report. */
final class OnDriver implements DriverPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(ProfilerPlugin.class);

  private volatile Progress progress;

  @Override
  public Map<String, String> init(SparkContext spark, PluginContext context) {
    try {
      Settings settings = new Settings(context.conf());
      for (String key : settings.unknownKeys) {
        LOG.warn("steplens has no setting {}", key);
      }
      if (settings.pathPrefix.isEmpty()) {
        LOG.warn("steplens is off, since {}pathPrefix is not set", Settings.PREFIX);
      } else if (settings.followsWork()) {
        progress = new Progress(settings);
        spark.addSparkListener(new Listener());
      }
    } catch (RuntimeException | LinkageError e) {
      LOG.error("steplens is off: {}", e.getMessage());
    }
    return Collections.emptyMap();
  }

  @Override
  public Object receive(Object message) {
    if (message instanceof int[]) {
      return progress.answer((int[]) message);
    }
    LOG.warn("{}", message);
    return null;
  }

  /** By reflection, since the method returns one type under Scala 2.12 and another under 2.13. */
  private static int[] stageIds(SparkListenerJobStart job) {
    try {
      Object ids = SparkListenerJobStart.class.getMethod("stageIds").invoke(job);
      IntStream.Builder stages = IntStream.builder();
      for (scala.collection.Iterator<?> each = ((scala.collection.Iterable<?>) ids).iterator(); each.hasNext(); ) {
        stages.add((Integer) each.next());
      }
      return stages.build().toArray();
    } catch (ReflectiveOperationException e) {
      LOG.error("steplens cannot tell the stages of job {}", job.jobId(), e);
      return new int[0];
    }
  }

  private final class Listener extends SparkListener {
    @Override
    public void onJobStart(SparkListenerJobStart event) {
      progress.jobStarted(event.jobId(), stageIds(event));
    }

    @Override
    public void onJobEnd(SparkListenerJobEnd event) {
      progress.jobEnded(event.jobId());
    }

    @Override
    public void onStageSubmitted(SparkListenerStageSubmitted event) {
      progress.stageSubmitted(event.stageInfo().stageId());
    }

    @Override
    public void onStageCompleted(SparkListenerStageCompleted event) {
      if (event.stageInfo().failureReason().isEmpty()) {
        progress.stageSucceeded(event.stageInfo().stageId());
      }
    }
  }
}
