package steplens;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/**
 * The native collector, and how it gets from the jar into the process.
 *
 * <p>The JVM lets only one class loader load a given file, but NVTX and CUPTI each talk to one tool. So every loader
 * loads a copy of its own, and uses it only to bind these methods to the first copy.
 */
final class Collector {
  private static final String LIBRARY = "libsteplens_collector.so";
  /** The property that names the first copy. As a literal it is interned, and so is a lock that all loaders share. */
  private static final String FIRST_COPY = "steplens.loadedLibrary";
  private static final String FOLDER_PROPERTY = "steplens.tmpdir";

  private static String ownCopy;
  private static boolean bound;

  private Collector() {}

  static void load() {
    synchronized (FIRST_COPY) {
      if (bound) {
        return;
      }
      if (ownCopy == null) {
        ownCopy = loadCopy();
      }
      String first = System.getProperty(FIRST_COPY);
      // A parent JVM's properties may have been passed on, and then name a file that this process has not loaded.
      if (first == null || !bind(first)) {
        if (!bind(ownCopy)) {
          throw new RuntimeException("the native library " + ownCopy + " is not the one for this jar");
        }
        System.setProperty(FIRST_COPY, ownCopy);
      }
      bound = true;
    }
  }

  @SuppressWarnings("restricted") // System.load, since Java 24.
  private static String loadCopy() {
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    String parent = System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir"));
    try (InputStream bytes = Collector.class.getResourceAsStream("native/" + platform + "/" + LIBRARY)) {
      if (bytes == null) {
        throw new RuntimeException("this steplens jar has no native library for " + platform);
      }
      // A folder that only this user can enter. The file stays until exit, since NVTX opens it by name.
      Path folder = Files.createTempDirectory(Paths.get(parent), "steplens-").toRealPath();
      Path file = folder.resolve(LIBRARY);
      folder.toFile().deleteOnExit();
      file.toFile().deleteOnExit();
      Files.copy(bytes, file);
      System.load(file.toString());
      return file.toString();
    } catch (IOException | UnsatisfiedLinkError e) {
      throw new RuntimeException(
          "the native library could not be loaded from " + parent + " (" + e + "). If that folder cannot be written"
              + " or is mounted noexec, name another with -D" + FOLDER_PROPERTY,
          e);
    }
  }

  /** Binds the methods below to that copy, and keeps it loaded for good. False if this process has not loaded it. */
  private static native boolean bind(String path);

  /** Returns the notes, one a line. Frames go to the session's {@code write}. */
  static native String init(
      Session session, long bufferBytes, int flushMillis, boolean asyncAllocations, int cuda, String cuptiPath);

  static native void start();

  static native void stop();

  static native void shutdown();
}
