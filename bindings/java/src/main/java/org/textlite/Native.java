package org.textlite;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The methods of jni/native.cpp. Each returns the bytes of a {@link Reply}. */
final class Native {
  static final int ALL = -1;
  static final int ALWAYS_ANSWER = 1;
  static final int MEDIAPIPE_TOKENIZER = 2;

  /** In the order of the native enum. */
  enum Task { CLASSIFY, EMBED, SIMILARITY, TAG, ANSWER, FILL_MASK, CHOOSE, IDENTIFY_LANGUAGE, TOKENIZE }

  private Native() {}

  static native void free(long model);

  static native byte @Nullable [] version();

  static native byte @Nullable [] loadPath(byte[] path, byte @Nullable [] signature, int threads, int flags);

  static native byte @Nullable [] loadArray(
      byte[] bytes, byte @Nullable [] signature, int threads, int flags);

  static native byte @Nullable [] loadDirect(
      ByteBuffer buffer, byte @Nullable [] signature, int threads, int flags);

  static native byte @Nullable [] loadDescriptor(
      int descriptor, long offset, long length, byte @Nullable [] signature, int threads, int flags);

  static native byte @Nullable [] loadLangid();

  static native byte @Nullable [] describe(long model);

  static native byte @Nullable [] ask(
      long model, int task, byte[][] texts, byte @Nullable [][] others, int @Nullable [] choiceCounts,
      int topK, float threshold, byte @Nullable [] prompt, byte @Nullable [] languages, int flags);

  static native byte @Nullable [] askImages(
      long model, int task, byte[][] pixels, int[] layouts, int topK, float threshold);

  static native byte @Nullable [] run(long model, byte[][] names, int[] layouts, byte[][] data);
}
