package steplens.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.github.luben.zstd.ZstdInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProfileFileTest {
  private static final Configuration HADOOP = new Configuration(false);
  private static final String[] SCHEMES = {"file", "store"};

  static {
    HADOOP.set("fs.store.impl", Store.class.getName());
  }

  /** Local files, reached as HDFS would be. */
  static final class Store extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("store:///");
    }
  }

  @TempDir Path folder;

  private ProfileFile create(String scheme, String application, boolean compressed) throws IOException {
    return ProfileFile.create(scheme + "://" + folder.resolve(scheme), application, "3", compressed, HADOOP);
  }

  @Test
  void theFileIsCompleteAfterEachFrame() throws IOException {
    byte[] bytes = new byte[300_010];
    new Random(1).nextBytes(bytes);
    for (String scheme : SCHEMES) {
      try (ProfileFile file = create(scheme, "app-1", true)) {
        file.write(ByteBuffer.wrap(bytes, 0, 300_000));
        file.write(ByteBuffer.wrap(bytes, 300_000, 10));
        Path path = folder.resolve(scheme).resolve("rapids-profile-app-1-3.bin.zstd");
        try (InputStream stream = new ZstdInputStream(Files.newInputStream(path))) {
          assertArrayEquals(bytes, IOUtils.toByteArray(stream));
        }
      }
    }
  }

  @Test
  void nothingIsOverwritten() throws IOException {
    for (String scheme : SCHEMES) {
      for (String text : new String[] {"first", "second"}) {
        try (ProfileFile file = create(scheme, "1@::1", false)) {
          file.write(UTF_8.encode(text));
        }
      }
      create(scheme, "1@::1", false).discard();
      Path files = folder.resolve(scheme);
      assertEquals("first", Files.readAllLines(files.resolve("rapids-profile-1@__1-3.bin")).get(0));
      assertEquals("second", Files.readAllLines(files.resolve("rapids-profile-1@__1.1-3.bin")).get(0));
      assertEquals(2, files.toFile().list().length);
    }
  }
}
