package steplens.spark;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;
import steplens.Nvtx;

/**
 * Runs one application for each argument, which holds Spark settings as {@code key=value;key=value}.
 *
 * <p>Each has three jobs: job 0 is stage 0, job 1 is stages 1 and 2, and job 2 is stage 3. Each stage has four tasks,
 * and each task makes one NVTX range, named for its stage.
 */
public final class SparkJobs {
  private static final List<Integer> NUMBERS = Arrays.asList(0, 1, 2, 3);

  private SparkJobs() {}

  public static void main(String[] applications) throws Exception {
    for (String application : applications) {
      SparkConf conf = new SparkConf().setAppName("test");
      for (String setting : application.split(";")) {
        conf.set(setting.split("=", 2)[0], setting.split("=", 2)[1]);
      }
      try (JavaSparkContext spark = new JavaSparkContext(conf)) {
        int first = spark.parallelize(NUMBERS, 4).map(SparkJobs::work).reduce(Integer::sum);
        int second =
            spark
                .parallelize(NUMBERS, 4)
                .mapToPair(number -> new Tuple2<>(work(number), number))
                .reduceByKey(Integer::sum, 4)
                .map(pair -> work(pair._2()))
                .reduce(Integer::sum);
        int third = spark.parallelize(NUMBERS, 4).map(SparkJobs::work).reduce(Integer::sum);
        System.out.println("sum " + (first + second + third));
        if (conf.contains("spark.test.waitForInput")) {
          System.in.read();
        }
      }
    }
  }

  private static int work(int number) {
    Nvtx.range("stage " + TaskContext.get().stageId());
    return number;
  }
}
