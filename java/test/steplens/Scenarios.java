package steplens;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.WeakReference;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.function.Consumer;

/** Programs that need a JVM of their own. Arguments: the name of one, and the file for its stream. */
public final class Scenarios {
  private static final Profiler.Config.Builder CONFIG = new Profiler.Config.Builder().withCuda(Profiler.Cuda.OFF);

  private Scenarios() {}

  public static void main(String[] arguments) throws Exception {
    Scenarios.class.getDeclaredMethod(arguments[0], FileWriter.class).invoke(null, new FileWriter(arguments[1]));
  }

  static class FileWriter implements Profiler.DataWriter {
    private final FileChannel file;
    Consumer<ByteBuffer> afterWrite = frame -> {};

    FileWriter(String path) throws IOException {
      file = FileChannel.open(Paths.get(path), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    }

    @Override
    public void write(ByteBuffer data) {
      try {
        file.write(data.duplicate());
        afterWrite.accept(data);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    public void close() throws IOException {
      file.close();
      System.out.println("closed");
    }
  }

  static void nested(FileWriter writer) throws InterruptedException {
    Profiler.init(writer);
    Nvtx.range("too early");
    Profiler.start();
    for (int batch = 0; batch < 10; batch++) {
      Nvtx.push("batch");
      Nvtx.range("décode");
      Nvtx.rangeInDomain(0xff336699, batch);
      Nvtx.pop();
    }
    Thread other = new Thread(() -> Nvtx.range("elsewhere"));
    other.start();
    other.join();
    Profiler.stop();
    Nvtx.range("too late");
    Profiler.shutdown();
  }

  /** In cuda.c. */
  private static native void allocateAndLaunch(int microseconds);

  @SuppressWarnings("restricted")
  static void kernels(FileWriter writer) {
    CONFIG.withCuda(Profiler.Cuda.REQUIRED).withCuptiPath(System.getProperty("cupti"));
    Profiler.init(writer, CONFIG.withAllocAsyncCapturing(Boolean.getBoolean("async")).build());
    System.load(System.getProperty("cuda"));
    for (int microseconds : new int[] {100, 200}) {
      Profiler.start();
      allocateAndLaunch(microseconds);
      Profiler.stop();
      allocateAndLaunch(5000);
    }
    Profiler.shutdown();
  }

  static void failedInit(FileWriter writer) {
    writer.afterWrite = frame -> Integer.parseInt("header");
    Profiler.init(writer, CONFIG.build());
  }

  static void noShutdown(FileWriter writer) {
    Profiler.init(writer, CONFIG.withFlushPeriodMillis(0).build());
    Profiler.start();
    Nvtx.range("last words");
  }

  static void ownShutdownHook(FileWriter writer) {
    noShutdown(writer);
    Runnable hook =
        () -> {
          // Until the profiler's own hook is done.
          while (writer.file.isOpen()) {
            Thread.yield();
          }
          Profiler.stop();
          Profiler.shutdown();
        };
    Runtime.getRuntime().addShutdownHook(new Thread(hook));
    System.exit(0);
  }

  static void exitFromWriter(FileWriter writer) {
    System.setProperty("steplens.exitWaitMillis", "200");
    Profiler.init(writer, CONFIG.build());
    writer.afterWrite = frame -> System.exit(7);
    Profiler.start();
    Nvtx.range("last words");
    Profiler.stop();
  }

  /** Never ends. */
  static void untilKilled(FileWriter writer) throws InterruptedException {
    Profiler.init(writer, CONFIG.withFlushPeriodMillis(50).build());
    Profiler.start();
    Nvtx.range("last words");
    // By then the flush that start causes is over, so only the period can write this.
    Thread.sleep(200);
    Nvtx.range("kill me");
    Thread.sleep(Long.MAX_VALUE);
  }

  /** The first loader is gone by the time that this class's own Profiler is used. */
  static void twoLoaders(FileWriter writer) throws Exception {
    WeakReference<ClassLoader> first = profileInAnotherLoader();
    Frames.await(
        () -> {
          System.gc();
          return first.get() == null;
        });
    // The JVM closes a loader's libraries a little later.
    Thread.sleep(200);
    Profiler.init(writer, CONFIG.build());
    Profiler.start();
    Nvtx.range("second loader");
    Profiler.shutdown();
  }

  private static WeakReference<ClassLoader> profileInAnotherLoader() throws Exception {
    URL jar = Profiler.class.getProtectionDomain().getCodeSource().getLocation();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {jar}, null)) {
      Class<?> profiler = loader.loadClass("steplens.Profiler");
      Class<?> writerType = loader.loadClass("steplens.Profiler$DataWriter");
      Frames frames = new Frames();
      Object writer =
          Proxy.newProxyInstance(
              loader,
              new Class<?>[] {writerType},
              (proxy, method, data) ->
                  Frames.class.getMethod(method.getName(), method.getParameterTypes()).invoke(frames, data));
      profiler.getMethod("init", writerType).invoke(null, writer);
      profiler.getMethod("start").invoke(null);
      try {
        Profiler.init(new Frames());
      } catch (IllegalStateException e) {
        System.out.println(e.getMessage());
      }
      Profiler.shutdown();
      Nvtx.range("first loader");
      profiler.getMethod("shutdown").invoke(null);
      System.out.println("first has its range: " + frames.has("first loader"));
      return new WeakReference<>(loader);
    }
  }
}
