package org.textlite;

import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Strict UTF-8: String.getBytes alone would turn a lone surrogate into a question mark. */
final class Utf8 {
  private Utf8() {}

  static byte[][] encodeAll(List<String> texts, String what) {
    Object[] all = texts.toArray(); // another thread may change the list
    byte[][] encoded = new byte[all.length][];
    for (int index = 0; index < all.length; index++) {
      encoded[index] = encode((String) all[index], what, all.length == 1 ? -1 : index);
    }
    return encoded;
  }

  /** For what C reads up to a NUL. */
  static byte[] encodeName(String name, String what) {
    byte[] bytes = encode(name, what, -1);
    if (name.indexOf(0) >= 0) {
      throw new TextliteException.BadInput(what + " holds a NUL character; remove it");
    }
    return bytes;
  }

  private static byte[] encode(@Nullable String text, String what, int index) {
    if (text == null) {
      throw new NullPointerException(place(what, index) + " is null");
    }
    int at = 0;
    while (at < text.length()) {
      int point = text.codePointAt(at);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        throw new TextliteException.BadInput(place(what, index) + " has a lone surrogate at offset " + at
            + "; cut strings between code points, or remove it");
      }
      at += Character.charCount(point);
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private static String place(String what, int index) {
    return index < 0 ? what : "the " + what + " at index " + index;
  }
}
