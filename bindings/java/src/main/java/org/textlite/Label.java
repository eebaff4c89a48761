package org.textlite;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A class, a choice, a word or a language, with its score. */
public final class Label {
  private final String label;
  private final float score;
  private final int index;

  Label(Reply reply) {
    label = reply.text();
    score = reply.real();
    index = reply.integer();
  }

  /** The name. */
  public String label() {
    return label;
  }

  /** A probability, unless the model is a regression. */
  public float score() {
    return score;
  }

  /** Of the class, the choice or the token; -1 for an "und" that the model has no class for. */
  public int index() {
    return index;
  }

  private List<Object> fields() {
    return Arrays.asList(label, score, index);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Label && fields().equals(((Label) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "Label" + fields();
  }
}
