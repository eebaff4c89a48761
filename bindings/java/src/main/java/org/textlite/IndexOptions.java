package org.textlite;

import org.jspecify.annotations.Nullable;

/**
 * Options for a new index, as in {@code new IndexOptions().language("de")}.
 * Each method gives a changed copy, so threads may share one.
 */
public final class IndexOptions {
  // As search.h has them: zero is the default.
  byte @Nullable [] language;
  byte @Nullable [] queryPrompt;
  byte @Nullable [] documentPrompt;
  int passageTokens;

  /** All the defaults. */
  public IndexOptions() {}

  /** The language in which to stem all words, such as "de", or "none". By default each document's own. */
  public IndexOptions language(String code) {
    IndexOptions copy = copy();
    copy.language = Utf8.encodeName(code, "language");
    return copy;
  }

  /** One of the model's prompts, or a text to put before each query. By default the model's own. */
  public IndexOptions queryPrompt(String prompt) {
    IndexOptions copy = copy();
    copy.queryPrompt = Utf8.encodeName(prompt, "queryPrompt");
    return copy;
  }

  /** One of the model's prompts, or a text to put before each passage. By default the model's own. */
  public IndexOptions documentPrompt(String prompt) {
    IndexOptions copy = copy();
    copy.documentPrompt = Utf8.encodeName(prompt, "documentPrompt");
    return copy;
  }

  /** The longest passage. By default 256, or the model's limit if that is lower. */
  public IndexOptions passageTokens(int count) {
    if (count < 1) {
      throw new TextliteException.BadInput("passageTokens is " + count + "; give a number such as 128");
    }
    IndexOptions copy = copy();
    copy.passageTokens = count;
    return copy;
  }

  private IndexOptions copy() {
    IndexOptions copy = new IndexOptions();
    copy.language = language;
    copy.queryPrompt = queryPrompt;
    copy.documentPrompt = documentPrompt;
    copy.passageTokens = passageTokens;
    return copy;
  }
}
