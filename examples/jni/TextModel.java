package example;

import static java.nio.charset.StandardCharsets.UTF_8;

/**
 * A textlite model for Java and Kotlin. Any number of threads may ask it at once; close it after the last.
 *
 * <p>Texts cross JNI as bytes. Its own string functions use modified UTF-8, which garbles emoji.
 */
public final class TextModel implements AutoCloseable {
  static {
    System.loadLibrary("textlite_jni");
  }

  /** A label, or an entity. Offsets count UTF-16 units, as String.substring does. */
  public static final class Item {
    public final String label;
    public final float score;
    public final int start;
    public final int end;

    Item(byte[] label, float score, int start, int end) {
      this.label = new String(label, UTF_8);
      this.score = score;
      this.start = start;
      this.end = end;
    }
  }

  public static final class Failure extends RuntimeException {
    /** TEXTLITE_BAD_INPUT and so on. */
    public final int code;

    Failure(int code, byte[] message) {
      super(new String(message, UTF_8));
      this.code = code;
    }
  }

  private long handle;

  public TextModel(String path) {
    handle = load((path + '\0').getBytes(UTF_8));
  }

  /** From an Android asset. The caller may close the descriptor at once. */
  public TextModel(int descriptor, long offset, long length) {
    handle = loadDescriptor(descriptor, offset, length);
  }

  /** Best first. */
  public Item[] classify(String text) {
    return ask(handle, text.getBytes(UTF_8), false);
  }

  /** From left to right. */
  public Item[] tag(String text) {
    return ask(handle, text.getBytes(UTF_8), true);
  }

  @Override
  public synchronized void close() {
    free(handle);
    handle = 0;
  }

  private static native long load(byte[] path);

  private static native long loadDescriptor(int descriptor, long offset, long length);

  private static native Item[] ask(long handle, byte[] text, boolean tags);

  private static native void free(long handle);
}
