package steplens.spark;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.BitSet;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import steplens.Profiler;

/**
 * Keeps an initialized profiler in step with its {@link Windows}, and shuts it down after the last.
 *
 * <p>Whatever could block, which is the profiler and the driver, is called on one thread of our own. A task waits for
 * that thread so that windows begin and end exactly, but not for long, and not at all while it is known to be stuck.
 */
final class Controller {
  private static final long TASK_WAIT_MILLIS = 5_000;
  private static final long END_WAIT_MILLIS = 30_000;
  private static final long EVENT_WAIT_NANOS = SECONDS.toNanos(2);

  /** Gets {@link Progress#answer}. */
  interface Driver {
    int[] ask(int[] stages) throws Exception;
  }

  private final Settings settings;
  private final long startNanos;
  private final Windows windows;
  private final Driver driver;
  private final Consumer<String> report;
  private final ScheduledThreadPoolExecutor thread = new ScheduledThreadPoolExecutor(1, Controller::daemon);
  private final BitSet askedStages = new BitSet();
  private volatile boolean collecting;
  private volatile boolean closed;
  /** What somebody gave up waiting for. */
  private volatile Future<?> overdue;
  private boolean driverFailed;

  Controller(Settings settings, long startNanos, Driver driver, Consumer<String> report) {
    this.settings = settings;
    this.startNanos = startNanos;
    this.windows = new Windows(settings, this::elapsedNanos);
    this.driver = driver;
    this.report = report;
    // Time ranges that are still to come must not keep the thread.
    thread.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
  }

  void begin() {
    run(this::schedule, TASK_WAIT_MILLIS);
  }

  /** Runs on our thread, which could otherwise close and refuse the rest before all is scheduled. */
  private void schedule() {
    for (int[] range : settings.seconds.items) {
      for (int second : range) {
        thread.schedule(this::follow, SECONDS.toNanos(second) - elapsedNanos(), NANOSECONDS);
      }
    }
    if (settings.followsWork()) {
      thread.scheduleWithFixedDelay(this::poll, settings.driverPollMillis, settings.driverPollMillis, MILLISECONDS);
    }
    follow();
  }

  /** Whether {@link #taskEnded} must follow. */
  boolean taskStarted(int stage) {
    if (closed || !settings.followsWork()) {
      return false;
    }
    boolean ask = !wasAsked(stage) && windows.dependsOnDriver();
    boolean covered = windows.taskStarted(stage);
    if (ask) {
      run(() -> askAbout(stage), TASK_WAIT_MILLIS);
    } else if (windows.isOpen() != collecting) {
      run(this::follow, TASK_WAIT_MILLIS);
    }
    return covered;
  }

  void taskEnded(int stage) {
    windows.taskEnded(stage);
    if (windows.isOpen() != collecting) {
      run(this::follow, TASK_WAIT_MILLIS);
    }
  }

  void end() {
    overdue = null;
    run(this::close, END_WAIT_MILLIS);
  }

  private void run(Runnable step, long waitMillis) {
    try {
      Future<?> done = thread.submit(step);
      Future<?> stuck = overdue;
      if (stuck == null || stuck.isDone()) {
        try {
          done.get(waitMillis, MILLISECONDS);
        } catch (TimeoutException e) {
          overdue = done;
          report.accept("goes on without waiting for its profiler, so the profile may lack some work");
        }
      }
    } catch (RejectedExecutionException | CancellationException afterClose) {
      // There is nothing left to control.
    } catch (ExecutionException e) {
      report.accept("could not control its profiler: " + e.getCause());
    } catch (InterruptedException killed) {
      Thread.currentThread().interrupt();
    }
  }

  private boolean wasAsked(int stage) {
    synchronized (askedStages) {
      return askedStages.get(stage);
    }
  }

  /** Spark may start a stage's tasks before it has told the driver's listeners of the stage. */
  private void askAbout(int stage) {
    long deadline = elapsedNanos() + EVENT_WAIT_NANOS;
    try {
      while (!wasAsked(stage) && !ask(stage, true) && elapsedNanos() < deadline) {
        Thread.sleep(5);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    follow();
    synchronized (askedStages) {
      askedStages.set(stage);
    }
  }

  /** Asks about the latest stage again, in case the driver's events were too late for its first task. */
  private void poll() {
    int latest;
    synchronized (askedStages) {
      latest = askedStages.length() - 1;
    }
    ask(Math.max(latest, 0), latest >= 0);
    follow();
  }

  /** False if asking again soon would tell more. */
  private boolean ask(int stage, boolean hasTask) {
    if (closed) {
      return true;
    }
    try {
      int[] stages = windows.question(stage);
      int[] states = driver.ask(stages);
      windows.learn(stages, states, hasTask);
      driverFailed = false;
      return (states[0] & Progress.KNOWN) != 0;
    } catch (Exception e) {
      if (!driverFailed) {
        report.accept("could not ask the driver about jobs and stages: " + e);
      }
      driverFailed = true;
      return true;
    }
  }

  private void follow() {
    if (closed || windows.isOver()) {
      close();
      return;
    }
    try {
      boolean open = windows.isOpen();
      if (open && !collecting) {
        Profiler.start();
        collecting = true;
      } else if (!open && collecting) {
        // First, so that a task that opens a window during the stop waits for the next start.
        collecting = false;
        Profiler.stop();
        follow();
      }
    } catch (RuntimeException e) {
      close(e);
    }
  }

  private void close() {
    close(null);
  }

  private void close(RuntimeException reason) {
    if (closed) {
      return;
    }
    closed = true;
    RuntimeException failure = reason;
    try {
      Profiler.shutdown();
    } catch (RuntimeException e) {
      failure = e;
    } finally {
      thread.shutdown();
    }
    report.accept(failure == null ? "has finished its profile" : "has an incomplete profile: " + failure.getMessage());
  }

  private long elapsedNanos() {
    return System.nanoTime() - startNanos;
  }

  private static Thread daemon(Runnable work) {
    Thread thread = new Thread(work, "steplens-controller");
    thread.setDaemon(true);
    return thread;
  }
}
