package steplens.spark;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Decides whether an executor should be collecting now, and whether it ever will again. */
final class Windows {
  private final Settings settings;
  private final LongSupplier elapsedNanos;
  /** Stages that have run here, of chosen jobs that have not ended. */
  private final Set<Integer> stagesOfChosenJobs = new HashSet<>();
  /** Chosen stages that have run here and have not finished. */
  private final Map<Integer, Tasks> chosenStages = new HashMap<>();
  private boolean workIsOver;

  private static final class Tasks {
    int started;
    int running;
  }

  Windows(Settings settings, LongSupplier elapsedNanos) {
    this.settings = settings;
    this.elapsedNanos = elapsedNanos;
  }

  synchronized boolean isOpen() {
    if (settings.followsWork()) {
      return !stagesOfChosenJobs.isEmpty()
          || chosenStages.values().stream().anyMatch(tasks -> tasks.running > 0 || hasRoom(tasks));
    }
    long second = second();
    return settings.seconds.isEmpty()
        || settings.seconds.items.stream().anyMatch(range -> range[0] <= second && second < range[1]);
  }

  synchronized boolean isOver() {
    if (settings.followsWork()) {
      return workIsOver;
    }
    long second = second();
    return !settings.seconds.isEmpty() && settings.seconds.items.stream().allMatch(range -> range[1] <= second);
  }

  /** Whether the task is one to cover. If so, {@link #taskEnded} must follow. */
  synchronized boolean taskStarted(int stage) {
    if (!settings.stages.contains(stage)) {
      return false;
    }
    Tasks tasks = chosenStages.computeIfAbsent(stage, id -> new Tasks());
    if (!hasRoom(tasks)) {
      return false;
    }
    tasks.started++;
    tasks.running++;
    return true;
  }

  synchronized void taskEnded(int stage) {
    Tasks tasks = chosenStages.get(stage);
    if (tasks != null && tasks.running > 0) {
      tasks.running--;
    }
  }

  /** Whether the start of a new stage could open or close a window in a way that only the driver knows. */
  synchronized boolean dependsOnDriver() {
    return !settings.jobs.isEmpty() || !chosenStages.isEmpty();
  }

  /** The stages to ask the driver about: the one given first, then those that hold a window open. */
  synchronized int[] question(int stage) {
    Stream<Integer> open = Stream.concat(stagesOfChosenJobs.stream(), chosenStages.keySet().stream());
    return IntStream.concat(IntStream.of(stage), open.mapToInt(id -> id)).distinct().toArray();
  }

  /** Takes the driver's answer. Only a stage that has had a task here opens a window. */
  synchronized void learn(int[] stages, int[] states, boolean firstHasTask) {
    for (int index = 0; index < stages.length; index++) {
      if ((states[index] & Progress.IN_CHOSEN_JOB) == 0) {
        stagesOfChosenJobs.remove(stages[index]);
      } else if (index == 0 && firstHasTask) {
        stagesOfChosenJobs.add(stages[index]);
      }
      if ((states[index] & Progress.FINISHED) != 0) {
        chosenStages.remove(stages[index]);
      }
      workIsOver |= (states[index] & Progress.ALL_OVER) != 0;
    }
  }

  private boolean hasRoom(Tasks tasks) {
    return settings.taskLimitPerStage <= 0 || tasks.started < settings.taskLimitPerStage;
  }

  private long second() {
    return TimeUnit.NANOSECONDS.toSeconds(elapsedNanos.getAsLong());
  }
}
