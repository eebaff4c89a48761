package org.textlite;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A named part of a text. */
public final class Entity {
  private final String label;
  private final String text;
  private final int start;
  private final int end;
  private final float score;

  Entity(Reply reply) {
    label = reply.text();
    text = reply.text();
    start = reply.integer();
    end = reply.integer();
    score = reply.real();
  }

  /** The kind, such as "PER". */
  public String label() {
    return label;
  }

  /** The text from {@link #start} to {@link #end}. */
  public String text() {
    return text;
  }

  /** Where it starts, in UTF-16 units, as {@link String#substring} counts. */
  public int start() {
    return start;
  }

  /** Where it ends; the end is exclusive. */
  public int end() {
    return end;
  }

  /** How sure the model is, from 0 to 1. */
  public float score() {
    return score;
  }

  private List<Object> fields() {
    return Arrays.asList(label, text, start, end, score);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Entity && fields().equals(((Entity) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "Entity" + fields();
  }
}
