package steplens.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import steplens.Frames;
import steplens.Nvtx;
import steplens.Profiler;

/** With the real profiler, and a driver and a writer that misbehave. */
class ControllerTest {
  private final List<String> reports = new CopyOnWriteArrayList<>();
  private Frames writer = new Frames();
  private Controller controller;

  private void begin(long elapsedMillis, Controller.Driver driver, String... settings) {
    Profiler.init(writer, new Profiler.Config.Builder().withCuda(Profiler.Cuda.OFF).build());
    long startNanos = System.nanoTime() - TimeUnit.MILLISECONDS.toNanos(elapsedMillis);
    controller = new Controller(Confs.settings(settings), startNanos, driver, reports::add);
    controller.begin();
  }

  private void task(int stage, String name) {
    boolean covered = controller.taskStarted(stage);
    Nvtx.range(name);
    if (covered) {
      controller.taskEnded(stage);
    }
  }

  private long reported(String text) {
    return reports.stream().filter(report -> report.contains(text)).count();
  }

  @AfterEach
  void closesTheWriter() {
    controller.end();
    assertEquals(1, writer.closes);
  }

  @Test
  void aTimeRangeOpensByItselfAndItsEndClosesTheFile() throws InterruptedException {
    begin(9_900, null, "timeRangesInSeconds=10-12");
    Frames.await(
        () -> {
          Nvtx.range("tick");
          return writer.closes == 1;
        });
    assertTrue(writer.has("tick"));
  }

  @Test
  void aTaskWaitsForADriverWhoseEventsAreLate() throws InterruptedException {
    Progress progress = new Progress(Confs.settings("jobs=0"));
    AtomicInteger questions = new AtomicInteger();
    Controller.Driver late =
        stages -> {
          if (stages[0] == 7 && questions.incrementAndGet() == 3) {
            progress.jobStarted(0, new int[] {7});
            progress.stageSubmitted(7);
          }
          return progress.answer(stages);
        };
    begin(0, late, "jobs=0", "driverPollMillis=10");
    task(7, "first task");
    progress.jobEnded(0);
    Frames.await(() -> writer.closes == 1);
    assertTrue(writer.has("first task"));
  }

  @Test
  void aDriverThatFailsIsReportedOnce() {
    Controller.Driver gone =
        stages -> {
          throw new IOException("no route");
        };
    begin(0, gone, "jobs=0", "stages=1");
    task(0, "of an unknown job");
    task(1, "of a chosen stage");
    controller.end();
    assertEquals(1, reported("no route"));
    assertFalse(writer.has("of an unknown job"));
    assertTrue(writer.has("of a chosen stage"));
  }

  @Test
  void aWriterThatThrowsEndsTheProfileAndNoTask() {
    writer = afterHeader(() -> Integer.parseInt("quota"));
    begin(0, ControllerTest::allKnown, "stages=0-1", "taskLimitPerStage=1");
    task(0, "first");
    task(1, "second");
    assertEquals(1, reported("quota"));
  }

  @Test
  void aWriterThatHangsHoldsUpOneTaskOnly() {
    CompletableFuture<Void> released = new CompletableFuture<>();
    writer = afterHeader(released::join);
    begin(0, ControllerTest::allKnown, "stages=0-9", "taskLimitPerStage=1");
    for (int stage = 0; stage < 10; stage++) {
      task(stage, "work");
    }
    assertEquals(1, reported("without waiting"));
    released.complete(null);
  }

  private static int[] allKnown(int[] stages) {
    return Arrays.stream(stages).map(stage -> Progress.KNOWN).toArray();
  }

  private static Frames afterHeader(Runnable trouble) {
    return new Frames() {
      @Override
      public void write(ByteBuffer data) {
        if (!frames.isEmpty()) {
          trouble.run();
        }
        super.write(data);
      }
    };
  }
}
