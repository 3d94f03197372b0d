package steplens.spark;

import org.apache.spark.SparkConf;

final class Confs {
  private Confs() {}

  /** Takes {@code name=value}, without the prefix. */
  static SparkConf conf(String... settings) {
    SparkConf conf = new SparkConf(false);
    for (String setting : settings) {
      String[] parts = setting.split("=", 2);
      conf.set(Settings.PREFIX + parts[0], parts[1]);
    }
    return conf;
  }

  static Settings settings(String... settings) {
    return new Settings(conf(settings));
  }
}
