package steplens;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ProfilerTest {
  private final Frames writer = new Frames();

  private static Profiler.Config.Builder config() {
    return new Profiler.Config.Builder().withCuda(Profiler.Cuda.OFF).withFlushPeriodMillis(0);
  }

  /** By the kernel's list, which has threads that never attached to the JVM too. */
  private static boolean hasWriterThread() {
    try (Stream<Path> threads = Files.list(Paths.get("/proc/self/task"))) {
      return threads.anyMatch(ProfilerTest::isWriter);
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  private static boolean isWriter(Path thread) {
    try {
      return Files.readAllLines(thread.resolve("comm")).contains("steplens-writer");
    } catch (IOException ended) {
      return false;
    }
  }

  @AfterEach
  void leavesNoThread() throws InterruptedException {
    Profiler.shutdown();
    assertTrue(Thread.getAllStackTraces().keySet().stream().noneMatch(t -> t.getName().equals("steplens-writer")));
    Frames.await(() -> !hasWriterThread());
  }

  @Test
  void eachFormOfInitWritesTheHeaderAndShutdownClosesOnce() {
    List<Runnable> forms =
        Arrays.asList(
            () -> Profiler.init(writer),
            () -> Profiler.init(writer, 4096L, -1),
            () -> Profiler.init(writer, config().withAllocAsyncCapturing(true).build()));
    for (int done = 0; done < forms.size(); done++) {
      writer.frames.clear();
      forms.get(done).run();
      assertTrue(writer.has("spark-rapids profile"));
      assertTrue(hasWriterThread());
      assertEquals(done, writer.closes);
      Profiler.shutdown();
      Profiler.shutdown();
      assertEquals(done + 1, writer.closes);
    }
  }

  @Test
  void callsOutOfOrderAreRefused() {
    assertThrows(IllegalStateException.class, Profiler::start);
    assertThrows(IllegalStateException.class, Profiler::stop);
    assertThrows(NullPointerException.class, () -> Profiler.init(null));
    assertThrows(IllegalArgumentException.class, () -> Profiler.init(writer, 0L, 0));
    assertThrows(IllegalArgumentException.class, () -> Profiler.init(writer, Long.MAX_VALUE, 0));
    Profiler.init(writer, config().build());
    assertThrows(IllegalStateException.class, () -> Profiler.init(new Frames()));
    Profiler.start();
  }

  @Test
  void onlyRangesBetweenStartAndStopAreKept() {
    Profiler.init(writer, config().build());
    for (int round = 0; round < 5; round++) {
      Nvtx.range("outside");
      Profiler.start();
      Profiler.start();
      Nvtx.range("inside " + round);
      Profiler.stop();
      assertTrue(writer.has("inside " + round));
      Profiler.stop();
    }
    Profiler.shutdown();
    assertFalse(writer.has("outside"));
  }

  @Test
  void framesAreWholeAndNearTheBufferSize() {
    Profiler.init(writer, config().withWriteBufferSize(4096).build());
    Profiler.start();
    IntStream.range(0, 2000).forEach(number -> Nvtx.range("range " + number));
    Profiler.shutdown();
    assertTrue(writer.has("range 1999"));
    for (byte[] frame : writer.frames) {
      assertEquals(frame.length - 4, ByteBuffer.wrap(frame).order(ByteOrder.LITTLE_ENDIAN).getInt());
      assertTrue(frame.length < 2 * 4096);
    }
  }

  @Test
  void theFlushPeriodWritesAFrameThatIsNotFull() throws InterruptedException {
    Profiler.init(writer, config().withFlushPeriodMillis(20).build());
    Profiler.start();
    for (String name : Arrays.asList("first", "second")) {
      Nvtx.range(name);
      Frames.await(() -> writer.has(name));
    }
  }

  @Test
  void missingCuptiIsANoteUnlessItIsRequired() {
    Profiler.Config.Builder missing = config().withCuptiPath("/nonexistent/é😀/libcupti.so");
    Profiler.Config required = missing.withCuda(Profiler.Cuda.REQUIRED).build();
    String reason = assertThrows(RuntimeException.class, () -> Profiler.init(writer, required)).getMessage();
    assertTrue(reason.startsWith("CUDA activity cannot be collected"), reason);
    assertEquals(0, writer.frames.size() + writer.closes);

    Profiler.init(writer, missing.withCuda(Profiler.Cuda.IF_AVAILABLE).build());
    assertEquals(Arrays.asList(reason), Profiler.notes());
  }

  @Test
  void aWriterThatFailsOnTheHeaderFailsInit() {
    Error full = new OutOfMemoryError("no room \0 é 😀");
    Frames failing =
        new Frames() {
          @Override
          public void write(ByteBuffer data) {
            throw full;
          }
        };
    RuntimeException failure = assertThrows(RuntimeException.class, () -> Profiler.init(failing, config().build()));
    assertSame(full, failure.getCause());
    assertTrue(failure.getMessage().endsWith(full.toString()), failure.getMessage());
    assertThrows(IllegalStateException.class, Profiler::start);
    Profiler.shutdown();
    assertEquals(0, failing.closes);
    Profiler.init(writer, config().build());
  }

  @Test
  void aLaterExceptionReachesEachCallAndTheWriterIsStillClosed() {
    RuntimeException full = new IllegalArgumentException("the disk is full");
    Frames failing =
        new Frames() {
          @Override
          public void write(ByteBuffer data) {
            super.write(data);
            if (frames.size() > 1) {
              throw full;
            }
          }
        };
    Profiler.init(failing, config().build());
    Profiler.start();
    Nvtx.range("lost");
    assertSame(full, assertThrows(RuntimeException.class, Profiler::stop).getCause());
    assertSame(full, assertThrows(RuntimeException.class, Profiler::start).getCause());
    Nvtx.range("not offered");
    assertSame(full, assertThrows(RuntimeException.class, Profiler::shutdown).getCause());
    assertEquals(2, failing.frames.size());
    assertEquals(1, failing.closes);
  }

  @Test
  void anExceptionFromCloseIsReported() {
    RuntimeException refused = new IllegalArgumentException("the upload was refused");
    Frames failing =
        new Frames() {
          @Override
          public void close() {
            throw refused;
          }
        };
    Profiler.init(failing, config().build());
    assertSame(refused, assertThrows(RuntimeException.class, Profiler::shutdown).getCause());
  }

  @Test
  void theWriterIsAnOrdinaryDaemonThreadThatCannotCallTheProfiler() {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    List<ByteBuffer> kept = new CopyOnWriteArrayList<>();
    Frames prying =
        new Frames() {
          @Override
          public void write(ByteBuffer data) {
            assertTrue(Thread.currentThread().isDaemon());
            assertSame(loader, Thread.currentThread().getContextClassLoader());
            assertThrows(IllegalStateException.class, Profiler::stop);
            assertThrows(IllegalStateException.class, Profiler::shutdown);
            // These two need the JVM's signals, on a thread that it did not start.
            assertThrows(StackOverflowError.class, this::recurse);
            System.gc();
            kept.add(data);
          }

          private void recurse() {
            if (closes == 0) {
              recurse();
            }
          }
        };
    Profiler.init(prying, config().build());
    Profiler.start();
    Nvtx.range("work");
    Profiler.shutdown();
    ByteBuffer last = kept.get(kept.size() - 1);
    assertEquals(last.remaining() - 4, last.order(ByteOrder.LITTLE_ENDIAN).getInt());
  }

  @Test
  void manyThreadsMayStartAndStop() throws InterruptedException {
    Profiler.init(writer, config().build());
    List<Throwable> failures = new CopyOnWriteArrayList<>();
    List<Thread> threads = new ArrayList<>();
    for (int number = 0; number < 4; number++) {
      Thread thread = new Thread(() -> IntStream.range(0, 25).forEach(round -> toggle()));
      thread.setUncaughtExceptionHandler((failed, failure) -> failures.add(failure));
      thread.start();
      threads.add(thread);
    }
    for (Thread thread : threads) {
      thread.join();
    }
    assertEquals(Arrays.asList(), failures);
    writer.frames.clear();
    toggle();
    assertTrue(writer.has("toggled"));
  }

  private static void toggle() {
    Profiler.start();
    Nvtx.range("toggled");
    Profiler.stop();
  }
}
