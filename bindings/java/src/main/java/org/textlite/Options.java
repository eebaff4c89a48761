package org.textlite;

import java.util.Objects;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Options of a call, as in {@code new Options().topK(3)}. A call ignores those that do not concern it.
 * Each method gives a changed copy, so threads may share one.
 */
public final class Options {
  static final Options DEFAULT = new Options();

  // As textlite.h has them: zero is the default.
  int topK;
  float threshold;
  byte @Nullable [] prompt;
  byte @Nullable [] languages;
  int flags;
  byte @Nullable [] template;
  @Nullable IntConsumer onTruncated;

  /** All the defaults. */
  public Options() {}

  /**
   * The most labels to give, or 0 for all. By default 5, yet every choice, and every label that a multi-label
   * model chose.
   */
  public Options topK(int count) {
    if (count < 0) {
      throw new TextliteException.BadInput("topK is " + count + "; give a number of labels, or 0 for all");
    }
    Options copy = copy();
    copy.topK = count == 0 ? Native.ALL : count;
    return copy;
  }

  /** Drops labels and entities that score less. */
  public Options threshold(double score) {
    if (Double.isNaN(score)) {
      throw new TextliteException.BadInput("threshold is NaN; give a score");
    }
    Options copy = copy();
    copy.threshold = (float) score == 0 ? -Float.MIN_VALUE : (float) score;
    return copy;
  }

  /** One of {@link Model#prompts}, or a text to put first; "" turns the model's default off. */
  public Options prompt(String nameOrText) {
    Options copy = copy();
    copy.prompt = Utf8.encodeName(nameOrText, "prompt");
    return copy;
  }

  /** The only languages that {@code identifyLanguage} may name, such as "en" and "fr". */
  public Options languages(String... codes) {
    if (codes.length == 0) {
      throw new TextliteException.BadInput("languages is empty; name at least one");
    }
    StringBuilder joined = new StringBuilder();
    for (String code : codes) {
      joined.append(',').append(Objects.requireNonNull(code, "a language is null"));
    }
    Options copy = copy();
    copy.languages = Utf8.encodeName(joined.substring(1), "languages");
    return copy;
  }

  /** Whether {@code identifyLanguage} fills {@link Labels#spans}, whatever a text's length. */
  public Options spans(boolean splits) {
    return withFlag(Native.SPANS, splits);
  }

  /** Whether to give the best span even where the model finds that the context holds no answer. */
  public Options alwaysAnswer(boolean always) {
    return withFlag(Native.ALWAYS_ANSWER, always);
  }

  /** Whether {@code classify} and {@code choose} fill {@link Labels#evidence}, by a run for each word. */
  public Options explain(boolean explains) {
    return withFlag(Native.EXPLAIN, explains);
  }

  /** Whether an NLI model scores each choice by itself, so that several may be right. */
  public Options multiLabel(boolean several) {
    return withFlag(Native.MULTI_LABEL, several);
  }

  /** What each choice is put into, in place of "{}". For an NLI model, by default "This example is {}.". */
  public Options template(String text) {
    Options copy = copy();
    copy.template = Utf8.encodeName(text, "template");
    return copy;
  }

  /**
   * Gets the index of each text that {@code embed} or {@code similarity} cut. Without it, a model logs one
   * warning.
   */
  public Options onTruncated(IntConsumer listener) {
    Options copy = copy();
    copy.onTruncated = Objects.requireNonNull(listener, "listener is null");
    return copy;
  }

  private Options withFlag(int flag, boolean isSet) {
    Options copy = copy();
    copy.flags = isSet ? flags | flag : flags & ~flag;
    return copy;
  }

  private Options copy() {
    Options copy = new Options();
    copy.topK = topK;
    copy.threshold = threshold;
    copy.prompt = prompt;
    copy.languages = languages;
    copy.flags = flags;
    copy.template = template;
    copy.onTruncated = onTruncated;
    return copy;
  }
}
