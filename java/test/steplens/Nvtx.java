package steplens;

/** NVTX, through nvtx.c. */
@SuppressWarnings("restricted")
public final class Nvtx {
  static {
    System.load(System.getenv("NVTX_TEST_LIBRARY"));
  }

  private Nvtx() {}

  public static native void push(String name);

  public static native void pop();

  /** A range "join" in the domain "tables". */
  public static native void rangeInDomain(int color, long payload);

  public static void range(String name) {
    push(name);
    pop();
  }
}
