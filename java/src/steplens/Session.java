package steplens;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** One stream, from {@code init} to {@code shutdown} or the JVM's exit. */
final class Session {
  private static final String EXIT_WAIT_PROPERTY = "steplens.exitWaitMillis";
  private static volatile Thread writerThread;

  private final Profiler.DataWriter writer;
  private final ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();
  private final Thread exitHook = new Thread(this::closeAtExit, "steplens-exit");
  private List<String> notes;
  private boolean closed;
  private volatile Throwable writerFailure;
  /** Used by the writer thread alone. */
  private ByteBuffer frame = ByteBuffer.allocateDirect(0);

  private Session(Profiler.DataWriter writer) {
    this.writer = writer;
  }

  static Session open(Profiler.DataWriter writer, Profiler.Config config) {
    Collector.load();
    Session session = new Session(writer);
    session.begin(config);
    return session;
  }

  /** Comes before any lock is taken, since the lock's holder may be waiting for the writer. */
  static void refuseWriterThread() {
    if (Thread.currentThread() == writerThread) {
      throw new IllegalStateException("the profiler cannot be called from its own writer");
    }
  }

  private synchronized void begin(Profiler.Config config) {
    Runtime.getRuntime().addShutdownHook(exitHook);
    try {
      String lines =
          Collector.init(
              this,
              config.writeBufferSize,
              config.flushPeriodMillis,
              config.allocAsyncCapturing,
              config.cuda.ordinal(),
              config.cuptiPath);
      notes = Collections.unmodifiableList(Arrays.asList(lines.isEmpty() ? new String[0] : lines.split("\n")));
    } catch (RuntimeException failure) {
      throw withCause(failure);
    } finally {
      if (notes == null) {
        closed = true;
        removeExitHook();
      }
    }
    for (String note : notes) {
      System.err.println("steplens: " + note);
    }
  }

  synchronized List<String> notes() {
    return notes;
  }

  void start() {
    unlessClosed(Collector::start);
  }

  void stop() {
    unlessClosed(Collector::stop);
  }

  /** Shutdown hooks run in no order, so the application's may come after ours. That is not its mistake. */
  private synchronized void unlessClosed(Runnable call) {
    try {
      if (!closed) {
        call.run();
      }
    } catch (RuntimeException failure) {
      throw withCause(failure);
    }
  }

  synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    RuntimeException failure = null;
    try {
      Collector.shutdown();
    } catch (RuntimeException e) {
      failure = withCause(e);
    }
    try {
      writer.close();
    } catch (Exception e) {
      if (failure == null) {
        failure = new RuntimeException("the profile could not be closed: " + e, e);
      } else {
        failure.addSuppressed(e);
      }
    } finally {
      // Only now, so that a JVM that begins to exit meanwhile waits for the writer.
      removeExitHook();
    }
    if (failure != null) {
      throw failure;
    }
  }

  /** A writer that is stuck, or that itself called System.exit, must not keep the JVM alive. */
  private void closeAtExit() {
    Thread closer = new Thread(this::close, "steplens-close");
    closer.setDaemon(true);
    // Not the application's handler, which may call System.exit.
    closer.setUncaughtExceptionHandler((thread, e) -> System.err.println("steplens: " + e.getMessage()));
    closer.start();
    try {
      closer.join(Math.max(1, Long.getLong(EXIT_WAIT_PROPERTY, 30_000)));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    if (closer.isAlive()) {
      System.err.println("steplens: the writer did not finish, so the profile may be cut short");
    }
  }

  private void removeExitHook() {
    try {
      Runtime.getRuntime().removeShutdownHook(exitHook);
    } catch (IllegalStateException exiting) {
      // The hook has been started, and finds the session closed.
    }
  }

  private RuntimeException withCause(RuntimeException failure) {
    if (writerFailure != null) {
      failure.initCause(writerFailure);
    }
    return failure;
  }

  /** Called by the collector on its writer thread. Returns null, or what went wrong. */
  private String write(ByteBuffer borrowed) {
    try {
      writerThread = Thread.currentThread();
      writerThread.setContextClassLoader(contextLoader);
      // The collector frees what it lends. With a copy, a writer that keeps the buffer cannot crash the JVM.
      int size = borrowed.remaining();
      if (frame.capacity() < size) {
        frame = ByteBuffer.allocateDirect(size + size / 8);
      }
      frame.clear();
      frame.put(borrowed).flip();
      writer.write(frame.slice());
      return null;
    } catch (Throwable failure) {
      writerFailure = failure;
      return String.valueOf(failure);
    } finally {
      writerThread = null;
    }
  }
}
