package org.textlite;

import org.jspecify.annotations.Nullable;

/**
 * Options for loading a model, as in {@code new LoadOptions().threads(4)}.
 * Each method gives a changed copy, so threads may share one.
 */
public final class LoadOptions {
  static final LoadOptions DEFAULT = new LoadOptions();

  // As textlite.h has them: zero is the default.
  byte @Nullable [] signature;
  int threads;
  int flags;

  /** All the defaults. */
  public LoadOptions() {}

  /** The threads that one call may use: 1 by default, or 0 for every core. Answers do not depend on it. */
  public LoadOptions threads(int count) {
    if (count < 0) {
      throw new TextliteException.BadInput("threads is " + count + "; give a number, or 0 for every core");
    }
    LoadOptions copy = copy();
    copy.threads = count == 0 ? Native.ALL : count;
    return copy;
  }

  /** Which of the file's signatures to run. By default "serving_default", or else the first. */
  public LoadOptions signature(String name) {
    LoadOptions copy = copy();
    copy.signature = Utf8.encodeName(name, "signature");
    return copy;
  }

  /** Whether to tokenize as MediaPipe would, even where the file holds the exact tokenizer. */
  public LoadOptions mediaPipeTokenizer(boolean use) {
    LoadOptions copy = copy();
    copy.flags = use ? Native.MEDIAPIPE_TOKENIZER : 0;
    return copy;
  }

  private LoadOptions copy() {
    LoadOptions copy = new LoadOptions();
    copy.signature = signature;
    copy.threads = threads;
    copy.flags = flags;
    return copy;
  }
}
