package org.textlite;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads what jni/reply.h wrote. A reply that holds a failure is thrown instead. */
final class Reply {
  private final ByteBuffer buffer;

  Reply(byte @Nullable [] bytes) {
    if (bytes == null) {
      throw new TextliteException.TooLarge("native memory ran out; give fewer or shorter inputs in a call");
    }
    buffer = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    int code = integer();
    if (code != 0) {
      throw TextliteException.of(code, text());
    }
  }

  int integer() {
    return buffer.getInt();
  }

  boolean flag() {
    return integer() != 0;
  }

  float real() {
    return buffer.getFloat();
  }

  long address() {
    return buffer.getLong();
  }

  String text() {
    int length = integer();
    return new String(buffer.array(), skip(length), length, StandardCharsets.UTF_8);
  }

  byte[] bytes() {
    byte[] bytes = new byte[integer()];
    buffer.get(bytes);
    return bytes;
  }

  int[] integers() {
    int[] values = new int[integer() / 4];
    buffer.asIntBuffer().get(values);
    skip(4 * values.length);
    return values;
  }

  float[] reals() {
    float[] values = new float[integer() / 4];
    buffer.asFloatBuffer().get(values);
    skip(4 * values.length);
    return values;
  }

  <T> List<T> list(Function<Reply, T> read) {
    return list(integer(), read);
  }

  <T> List<T> list(int count, Function<Reply, T> read) {
    List<T> items = new ArrayList<>(count);
    for (int index = 0; index < count; index++) {
      items.add(read.apply(this));
    }
    return Collections.unmodifiableList(items);
  }

  /** Gives the position before the skip. The cast avoids an override that old Androids lack. */
  private int skip(int length) {
    int start = buffer.position();
    ((java.nio.Buffer) buffer).position(start + length);
    return start;
  }
}
