package steplens.spark;

import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/**
 * Profiles Spark executors. Name it in {@code spark.plugins}, before any plugin that uses CUDA, and set
 * {@code spark.steplens.profile.pathPrefix}. Whatever goes wrong with the profile is logged, and the job goes on.
 */
public final class ProfilerPlugin implements SparkPlugin {
  /** Spark calls this. */
  public ProfilerPlugin() {}

  @Override
  public DriverPlugin driverPlugin() {
    return new OnDriver();
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new OnExecutor();
  }
}
