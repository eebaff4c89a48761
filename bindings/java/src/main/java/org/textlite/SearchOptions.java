package org.textlite;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Options for a search, as in {@code new SearchOptions().topK(3)}.
 * Each method gives a changed copy, so threads may share one.
 */
public final class SearchOptions {
  /** What a search goes by, in the order of search.h. */
  public enum Mode { HYBRID, VECTORS, KEYWORDS }

  static final SearchOptions DEFAULT = new SearchOptions();

  // As search.h has them: zero is the default.
  int topK;
  int mode;
  int candidates;
  @Nullable Model reranker;

  /** All the defaults. */
  public SearchOptions() {}

  /** The most documents to give: 0 for all, and by default 10. */
  public SearchOptions topK(int count) {
    if (count < 0) {
      throw new TextliteException.BadInput("topK is " + count + "; give a number, or 0 for all");
    }
    SearchOptions copy = copy();
    copy.topK = count == 0 ? Native.ALL : count;
    return copy;
  }

  /** By default both meaning and keywords count. */
  public SearchOptions mode(Mode chosen) {
    SearchOptions copy = copy();
    copy.mode = chosen.ordinal();
    return copy;
  }

  /** A cross-encoder, whose scores then order the hits. */
  public SearchOptions rerank(Model model) {
    SearchOptions copy = copy();
    copy.reranker = Objects.requireNonNull(model, "model is null");
    return copy;
  }

  /** How many hits the reranker reads. By default 30, and never fewer than {@link #topK}. */
  public SearchOptions candidates(int count) {
    if (count < 1) {
      throw new TextliteException.BadInput("candidates is " + count + "; give 1 or more");
    }
    SearchOptions copy = copy();
    copy.candidates = count;
    return copy;
  }

  private SearchOptions copy() {
    SearchOptions copy = new SearchOptions();
    copy.topK = topK;
    copy.mode = mode;
    copy.candidates = candidates;
    copy.reranker = reranker;
    return copy;
  }
}
