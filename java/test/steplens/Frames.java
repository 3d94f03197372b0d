package steplens;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** A writer that keeps what it gets. */
public class Frames implements Profiler.DataWriter {
  public final List<byte[]> frames = new CopyOnWriteArrayList<>();
  public volatile int closes;

  @Override
  public void write(ByteBuffer data) {
    byte[] frame = new byte[data.remaining()];
    data.get(frame);
    frames.add(frame);
  }

  @Override
  public void close() {
    closes++;
  }

  /** Names are stored as they are. */
  public boolean has(String name) {
    return frames.stream().anyMatch(frame -> new String(frame, StandardCharsets.ISO_8859_1).contains(name));
  }

  public static void await(BooleanSupplier condition) throws InterruptedException {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("waited a minute in vain");
      }
      Thread.sleep(5);
    }
  }
}
