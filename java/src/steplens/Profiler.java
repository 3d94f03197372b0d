package steplens;

import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * Collects this process's CUDA and NVTX activity, as a stream that steplens reads.
 *
 * <p>Call {@link #init} before anything uses NVTX or CUDA, then {@link #start} and {@link #stop} as often as you like,
 * and {@link #shutdown} last. Any thread may call them, except from within the writer.
 *
 * <p>Once the writer has thrown, nothing more is collected. Each later call throws a RuntimeException whose cause is
 * the writer's exception, up to and including {@code shutdown}.
 */
public final class Profiler {
  private static final Object LOCK = new Object();
  private static Session session;

  private Profiler() {}

  /** Calls {@link #init(DataWriter, Config)} with the default settings. */
  public static void init(DataWriter writer) {
    init(writer, new Config.Builder().build());
  }

  /** Calls {@link #init(DataWriter, Config)} with these two settings. */
  public static void init(DataWriter writer, long writeBufferSize, int flushPeriodMillis) {
    Config.Builder config = new Config.Builder();
    init(writer, config.withWriteBufferSize(writeBufferSize).withFlushPeriodMillis(flushPeriodMillis).build());
  }

  /**
   * Writes the stream's header and gets ready, but collects nothing yet. After a failure no thread is left, the writer
   * is still yours to close, and this may be called again.
   *
   * @throws IllegalStateException if the profiler is initialized already, by any class loader
   * @throws RuntimeException if the native library does not load, the writer throws, or CUDA is required and missing
   */
  public static void init(DataWriter writer, Config config) {
    Objects.requireNonNull(writer, "writer");
    Objects.requireNonNull(config, "config");
    Session.refuseWriterThread();
    synchronized (LOCK) {
      if (session != null) {
        throw new IllegalStateException("the profiler is already initialized");
      }
      session = Session.open(writer, config);
    }
  }

  /**
   * Turns collection on, unless it is on.
   *
   * @throws IllegalStateException before {@code init}
   */
  public static void start() {
    Session.refuseWriterThread();
    current().start();
  }

  /**
   * Turns collection off, unless it is off, and returns once the writer has every finished record.
   *
   * @throws IllegalStateException before {@code init}
   */
  public static void stop() {
    Session.refuseWriterThread();
    current().stop();
  }

  /**
   * Writes what is left and closes the writer; {@code init} may follow. It does nothing before {@code init}. If the JVM
   * exits first, a shutdown hook does the same.
   */
  public static void shutdown() {
    Session.refuseWriterThread();
    synchronized (LOCK) {
      Session ending = session;
      session = null;
      if (ending != null) {
        ending.close();
      }
    }
  }

  /** What {@code init} found that the profile will lack, and why. It also printed these to standard error. */
  public static List<String> notes() {
    Session.refuseWriterThread();
    synchronized (LOCK) {
      return session == null ? Collections.<String>emptyList() : session.notes();
    }
  }

  private static Session current() {
    synchronized (LOCK) {
      if (session == null) {
        throw new IllegalStateException("the profiler is not initialized");
      }
      return session;
    }
  }

  /** Takes the stream. {@code close} is called once, by {@link Profiler#shutdown}. */
  @SuppressWarnings("try") // AutoCloseable's own close is what existing writers implement.
  public interface DataWriter extends AutoCloseable {
    /**
     * Takes one whole frame, the header first, on the profiler's own thread. The buffer is direct, and is overwritten
     * after the call. Flush here if the profile should survive a crash.
     */
    void write(ByteBuffer data);
  }

  /** What to do about CUPTI, which is where kernels, copies and CUDA calls come from. */
  public enum Cuda {
    /** Without a driver or CUPTI, or beside another profiler, record NVTX alone and say why. */
    IF_AVAILABLE,
    /** Make {@code init} throw instead. */
    REQUIRED,
    /** Leave it alone. */
    OFF
  }

  /** How to collect. */
  public static final class Config {
    final long writeBufferSize;
    final int flushPeriodMillis;
    final boolean allocAsyncCapturing;
    final Cuda cuda;
    final String cuptiPath;

    private Config(Builder builder) {
      writeBufferSize = builder.writeBufferSize;
      flushPeriodMillis = builder.flushPeriodMillis;
      allocAsyncCapturing = builder.allocAsyncCapturing;
      cuda = builder.cuda;
      cuptiPath = builder.cuptiPath;
    }

    /** Makes a {@link Config}. */
    public static final class Builder {
      /** A frame has to fit in a ByteBuffer, with room for the record that fills it. */
      private static final long LARGEST_BUFFER = 1L << 30;

      private long writeBufferSize = 1 << 20;
      private int flushPeriodMillis = 1000;
      private boolean allocAsyncCapturing;
      private Cuda cuda = Cuda.IF_AVAILABLE;
      private String cuptiPath;

      /** Begins with the defaults. */
      public Builder() {}

      /** A frame is written once it has this many bytes: 1 MiB by default, and at most 1 GiB. */
      public Builder withWriteBufferSize(long bytes) {
        if (bytes <= 0 || bytes > LARGEST_BUFFER) {
          throw new IllegalArgumentException("the write buffer must have from 1 byte to 1 GiB, not " + bytes);
        }
        writeBufferSize = bytes;
        return this;
      }

      /** A frame is also written after this time, so a crash loses no more: 1000 by default. 0 or less is never. */
      public Builder withFlushPeriodMillis(int millis) {
        flushPeriodMillis = millis;
        return this;
      }

      /** Whether calls of cudaMallocAsync, cudaFreeAsync and their like are kept. By default they are not. */
      public Builder withAllocAsyncCapturing(boolean capturing) {
        allocAsyncCapturing = capturing;
        return this;
      }

      /** What to do about CUPTI: {@link Cuda#IF_AVAILABLE} by default. */
      public Builder withCuda(Cuda cuda) {
        this.cuda = Objects.requireNonNull(cuda, "cuda");
        return this;
      }

      /** The libcupti to use. Null, the default, is {@code $STEPLENS_CUPTI} or else a search. */
      public Builder withCuptiPath(String path) {
        cuptiPath = path;
        return this;
      }

      /** The settings so far. */
      public Config build() {
        return new Config(this);
      }
    }
  }
}
