package steplens.spark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import steplens.Profiler;

/** Opens the profile on a chosen executor, and passes Spark's calls on. It lets no exception reach Spark. */
final class OnExecutor implements ExecutorPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(ProfilerPlugin.class);

  /** Spark has already forgotten a thread's task when it says that the task ended. */
  private final ThreadLocal<Integer> coveredStage = new ThreadLocal<>();
  private PluginContext context;
  /** Null if this executor is not profiled. */
  private volatile Controller controller;

  @Override
  public void init(PluginContext context, Map<String, String> fromDriver) {
    this.context = context;
    Settings settings;
    try {
      settings = new Settings(context.conf());
    } catch (RuntimeException | LinkageError e) {
      // The driver has the same settings, and has said what is wrong with them.
      return;
    }
    try {
      if (!settings.pathPrefix.isEmpty() && settings.executors.test(context.executorID())) {
        begin(settings);
      }
    } catch (IOException | RuntimeException | LinkageError e) {
      report("is not profiled: " + e);
    }
  }

  private void begin(Settings settings) throws IOException {
    long startNanos = System.nanoTime();
    Configuration hadoop = SparkHadoopUtil.get().newConfiguration(context.conf());
    ProfileFile file =
        ProfileFile.create(settings.pathPrefix, applicationId(), context.executorID(), settings.compressed, hadoop);
    try {
      Profiler.init(file, settings.profiler);
    } catch (RuntimeException | LinkageError e) {
      try {
        file.discard();
      } catch (IOException alsoFailed) {
        e.addSuppressed(alsoFailed);
      }
      throw e;
    }
    report("writes " + file.path);
    Profiler.notes().forEach(note -> report("notes: " + note));
    controller = new Controller(settings, startNanos, stages -> (int[]) context.ask(stages), this::report);
    controller.begin();
  }

  /** In local mode the executor starts before the application has an id. */
  private String applicationId() throws IOException {
    String id = context.conf().get("spark.app.id", "");
    return id.isEmpty() ? Files.readSymbolicLink(Paths.get("/proc/self")) + "@" + context.hostname() : id;
  }

  @Override
  public void onTaskStart() {
    TaskContext task = TaskContext.get();
    if (controller != null && task != null) {
      coveredStage.set(controller.taskStarted(task.stageId()) ? task.stageId() : null);
    }
  }

  @Override
  public void onTaskSucceeded() {
    taskEnded();
  }

  @Override
  public void onTaskFailed(TaskFailedReason reason) {
    taskEnded();
  }

  private void taskEnded() {
    Integer stage = coveredStage.get();
    if (stage != null) {
      coveredStage.remove();
      controller.taskEnded(stage);
    }
  }

  @Override
  public void shutdown() {
    if (controller != null) {
      controller.end();
    }
  }

  /** Logs here and on the driver, which is where people look. */
  private void report(String news) {
    String line = "steplens: executor " + context.executorID() + " " + news;
    LOG.warn("{}", line);
    try {
      if (!context.executorID().equals(Settings.LOCAL_EXECUTOR)) {
        context.send(line);
      }
    } catch (Exception e) {
      LOG.debug("steplens could not reach the driver", e);
    }
  }
}
