package steplens.spark;

import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/**
 * What the driver knows of jobs and stages. A task does not know its job, so executors ask about stages alone.
 *
 * <p>Questions and answers are arrays of int, because Spark's RPC may not see the classes of a jar given by --jars.
 */
final class Progress {
  /** Spark's events arrive late, but in order: once a stage is known, so is all that ended before it began. */
  static final int KNOWN = 1;
  static final int FINISHED = 2;
  static final int IN_CHOSEN_JOB = 4;
  /** The same in every state of an answer: no chosen job or stage is running or still to come. */
  static final int ALL_OVER = 8;

  private final Settings settings;
  private final Map<Integer, int[]> stagesOfRunningJobs = new HashMap<>();
  private final BitSet endedJobs = new BitSet();
  private final BitSet knownStages = new BitSet();
  private final BitSet finishedStages = new BitSet();

  Progress(Settings settings) {
    this.settings = settings;
  }

  synchronized void jobStarted(int job, int[] stages) {
    stagesOfRunningJobs.put(job, Arrays.stream(stages).sorted().toArray());
  }

  synchronized void jobEnded(int job) {
    endedJobs.set(job);
    // Stages that were skipped or failed end with the last job that needs them.
    int[] stages = stagesOfRunningJobs.remove(job);
    for (int stage : stages == null ? new int[0] : stages) {
      if (stagesOfRunningJobs.values().stream().noneMatch(others -> holds(others, stage))) {
        finishedStages.set(stage);
      }
    }
  }

  synchronized void stageSubmitted(int stage) {
    knownStages.set(stage);
    finishedStages.clear(stage);
  }

  /** Not for an attempt that failed, since another may follow. */
  synchronized void stageSucceeded(int stage) {
    finishedStages.set(stage);
  }

  /** The state of each stage. */
  synchronized int[] answer(int[] stages) {
    boolean over = settings.jobs.areAllIn(endedJobs) && settings.stages.areAllIn(finishedStages);
    int[] states = new int[stages.length];
    for (int index = 0; index < stages.length; index++) {
      int stage = stages[index];
      boolean inChosenJob =
          stagesOfRunningJobs.entrySet().stream()
              .anyMatch(job -> settings.jobs.contains(job.getKey()) && holds(job.getValue(), stage));
      states[index] =
          (knownStages.get(stage) ? KNOWN : 0)
              | (finishedStages.get(stage) ? FINISHED : 0)
              | (inChosenJob ? IN_CHOSEN_JOB : 0)
              | (over ? ALL_OVER : 0);
    }
    return states;
  }

  private static boolean holds(int[] sortedStages, int stage) {
    return Arrays.binarySearch(sortedStages, stage) >= 0;
  }
}
