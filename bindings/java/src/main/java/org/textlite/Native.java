package org.textlite;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The methods of jni/native.cpp and jni/search.cpp. Each returns the bytes of a {@link Reply}. */
final class Native {
  static final int ALL = -1;
  static final int ALWAYS_ANSWER = 1;
  static final int EXPLAIN = 2;
  static final int MULTI_LABEL = 4;
  static final int SPANS = 8;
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
      int topK, float threshold, byte @Nullable [] prompt, byte @Nullable [] languages, int flags,
      byte @Nullable [] template);

  static native byte @Nullable [] askImages(
      long model, int task, byte[][] pixels, int[] layouts, int topK, float threshold);

  static native byte @Nullable [] run(long model, byte[][] names, int[] layouts, byte[][] data);

  static native void freeIndex(long index);

  static native byte @Nullable [] createIndex(
      long model, byte @Nullable [] language, byte @Nullable [] queryPrompt, byte @Nullable [] documentPrompt,
      int passageTokens);

  static native byte @Nullable [] loadIndexPath(long model, byte[] path);

  static native byte @Nullable [] loadIndexArray(long model, byte[] bytes);

  static native byte @Nullable [] loadIndexDescriptor(long model, int descriptor, long offset, long length);

  static native byte @Nullable [] countDocuments(long index);

  static native byte @Nullable [] listIds(long index);

  static native byte @Nullable [] addDocuments(long index, byte[][] ids, byte[][] texts, byte[][] titles);

  static native byte @Nullable [] removeDocuments(long index, byte[][] ids);

  static native byte @Nullable [] search(
      long index, byte[][] queries, int topK, int mode, int candidates, long reranker);

  static native byte @Nullable [] saveIndex(long index, byte[] path);

  static native byte @Nullable [] indexBytes(long index);
}
