package steplens.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static steplens.spark.Confs.settings;

import java.util.Collections;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SettingsTest {
  private static String chosen(Settings settings) {
    Stream<String> ids = Stream.of("driver", "0", "1", "2", "4", "5", "x");
    return ids.filter(settings.executors).collect(Collectors.joining(" "));
  }

  @Test
  void executorsAreChosenByListAndLocalModeCountsAsZero() {
    assertEquals("driver 0", chosen(settings()));
    assertEquals("2 4 5", chosen(settings("executors=5, 2 - 4")));
    assertEquals("driver", chosen(settings("executors=driver")));
    assertEquals("driver 0 1 2 4 5 x", chosen(settings("executors=all")));
  }

  @Test
  void aBadValueIsNamed() {
    String[] bad = {
      "executors=a", "jobs=3-1", "jobs=1,,2", "stages=-1", "stages=99999999999", "timeRangesInSeconds=10",
      "taskLimitPerStage=x", "driverPollMillis=0", "compression=lz4", "writeBufferSize=0", "writeBufferSize=8 parsecs",
      "writeBufferSize=2g", "flushPeriodMillis=1s", "asyncAllocCapture=yes", "cuda=maybe"
    };
    for (String setting : bad) {
      String message = assertThrows(IllegalArgumentException.class, () -> settings(setting), setting).getMessage();
      assertTrue(message.startsWith(Settings.PREFIX + setting.replace("=", " cannot be '")), message);
    }
    assertThrows(IllegalArgumentException.class, () -> settings("timeRangesInSeconds=1-2", "stages=1"));
  }

  @Test
  void aMisspeltKeyIsNoticed() {
    assertEquals(Collections.singleton(Settings.PREFIX + "stage"), settings("stage=1", "jobs=2").unknownKeys);
  }
}
