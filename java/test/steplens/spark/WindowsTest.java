package steplens.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

/** The executor's decisions together with the driver's answers, on a clock and events of our own. */
class WindowsTest {
  private long nanos;
  private Windows windows;
  private Progress driver;

  private void given(String... settings) {
    windows = new Windows(Confs.settings(settings), () -> nanos);
    driver = new Progress(Confs.settings(settings));
  }

  private String state() {
    return windows.isOver() ? "over" : windows.isOpen() ? "open" : "shut";
  }

  private String afterAsking(int stage, boolean hasTask) {
    int[] question = windows.question(stage);
    windows.learn(question, driver.answer(question), hasTask);
    return state();
  }

  @Test
  void withNothingSetTheWindowIsTheWholeLife() {
    given();
    nanos = Long.MAX_VALUE;
    assertEquals("open", state());
  }

  @Test
  void timeRangesMayOverlapAndComeInAnyOrder() {
    given("timeRangesInSeconds=6-7,1-3,2-4");
    StringBuilder states = new StringBuilder();
    for (nanos = 0; nanos <= 7_000_000_000L; nanos += 1_000_000_000L) {
      states.append(state()).append(' ');
    }
    assertEquals("shut open open open shut shut open over ", states.toString());
  }

  @Test
  void aJobIsCoveredFromItsFirstTaskHereToItsEnd() {
    given("jobs=1,3");
    driver.jobStarted(0, new int[] {0});
    assertEquals("shut", afterAsking(0, true));
    driver.jobStarted(1, new int[] {2, 1});
    assertEquals("shut", afterAsking(1, false));
    assertEquals("open", afterAsking(1, true));
    driver.stageSucceeded(1);
    assertEquals("open", afterAsking(0, true));
    driver.jobEnded(1);
    assertEquals("shut", afterAsking(0, true));
    driver.jobStarted(3, new int[] {4});
    driver.jobEnded(3);
    assertEquals("over", afterAsking(0, true));
  }

  @Test
  void aStageIsCoveredThroughItsRetries() {
    given("stages=1");
    driver.jobStarted(0, new int[] {0, 1, 2});
    assertFalse(windows.taskStarted(0));
    assertEquals("shut", state());
    driver.stageSubmitted(1);
    assertTrue(windows.taskStarted(1));
    windows.taskEnded(1);
    driver.stageSubmitted(1);
    assertEquals("open", afterAsking(1, true));
    driver.stageSucceeded(1);
    assertEquals("over", afterAsking(1, true));
  }

  @Test
  void aSkippedStageEndsWithTheLastJobThatNeedsIt() {
    given("stages=0");
    driver.jobStarted(0, new int[] {0, 1});
    driver.jobStarted(1, new int[] {0, 2});
    driver.jobEnded(0);
    assertEquals("shut", afterAsking(1, true));
    driver.jobEnded(1);
    assertEquals("over", afterAsking(2, true));
  }

  @Test
  void theTaskLimitHoldsForEachStageUntilThoseTasksHaveEnded() {
    given("stages=0-1", "taskLimitPerStage=2");
    for (int stage = 0; stage < 2; stage++) {
      assertTrue(windows.taskStarted(stage));
      assertTrue(windows.taskStarted(stage));
      assertFalse(windows.taskStarted(stage));
      windows.taskEnded(stage);
      assertEquals("open", state());
      windows.taskEnded(stage);
      assertFalse(windows.taskStarted(stage));
      assertEquals("shut", state());
    }
  }
}
