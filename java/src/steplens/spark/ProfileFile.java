package steplens.spark;

import com.github.luben.zstd.ZstdOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import steplens.Profiler;

/** An executor's profile. After each frame the file is complete, so it opens even if the executor is killed. */
final class ProfileFile implements Profiler.DataWriter {
  private static final int MOST_NAMES = 1000;

  final Path path;
  private final FileSystem fileSystem;
  private final OutputStream file;
  private final OutputStream stream;
  private final byte[] chunk = new byte[1 << 17];
  private boolean canFlush = true;

  /**
   * Makes a file with the name that spark-rapids would give it, which is how readers tell the executor. If that exists,
   * as after an earlier attempt of the application, the application's id gets a number.
   */
  static ProfileFile create(String folder, String application, String executor, boolean compressed,
      Configuration hadoop) throws IOException {
    FileSystem fileSystem = new Path(folder).getFileSystem(hadoop);
    Path parent = fileSystem.makeQualified(new Path(folder));
    // Hadoop would take a colon, as in an IPv6 address, for the end of a scheme.
    String start = "rapids-profile-" + application.replaceAll("[^\\w.@-]", "_");
    String end = "-" + executor.replaceAll("\\W", "_") + (compressed ? ".bin.zstd" : ".bin");
    for (int number = 0; number < MOST_NAMES; number++) {
      Path path = new Path(parent, start + (number == 0 ? "" : "." + number) + end);
      OutputStream file = createNew(fileSystem, path);
      if (file != null) {
        return new ProfileFile(fileSystem, path, file, compressed);
      }
    }
    throw new IOException(parent + " already has " + MOST_NAMES + " profiles like " + start + end);
  }

  /** Null if the file exists. */
  private static OutputStream createNew(FileSystem fileSystem, Path path) throws IOException {
    if (!"file".equals(path.toUri().getScheme())) {
      return fileSystem.exists(path) ? null : fileSystem.create(path, false);
    }
    // Hadoop's local files hold back their last bytes for a checksum, and are not created atomically.
    java.nio.file.Path local = Paths.get(path.toUri().getPath());
    if (!Files.isDirectory(local.getParent())) {
      Files.createDirectories(local.getParent());
    }
    try {
      return Files.newOutputStream(local, StandardOpenOption.CREATE_NEW);
    } catch (FileAlreadyExistsException e) {
      return null;
    }
  }

  private ProfileFile(FileSystem fileSystem, Path path, OutputStream file, boolean compressed) throws IOException {
    this.fileSystem = fileSystem;
    this.path = path;
    this.file = file;
    stream = compressed ? new ZstdOutputStream(file, 1).setCloseFrameOnFlush(true) : file;
  }

  @Override
  public void write(ByteBuffer frame) {
    try {
      while (frame.hasRemaining()) {
        int size = Math.min(chunk.length, frame.remaining());
        frame.get(chunk, 0, size);
        stream.write(chunk, 0, size);
      }
      stream.flush();
      flushToStore();
    } catch (IOException e) {
      throw new UncheckedIOException(path + ": " + e.getMessage(), e);
    }
  }

  private void flushToStore() throws IOException {
    try {
      if (canFlush && file instanceof FSDataOutputStream) {
        ((FSDataOutputStream) file).hflush();
      }
    } catch (UnsupportedOperationException objectStore) {
      canFlush = false;
    }
  }

  @Override
  public void close() throws IOException {
    try {
      stream.close();
    } finally {
      file.close();
    }
  }

  /** For when the profiler could not begin: an empty file would only look like a damaged profile. */
  void discard() throws IOException {
    try {
      close();
    } finally {
      fileSystem.delete(path, false);
    }
  }
}
