package org.textlite;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A word of a text, and its weight in the answer. */
public final class Evidence {
  private final String text;
  private final int start;
  private final int end;
  private final float weight;

  Evidence(Reply reply) {
    reply.text(); // evidence has no label
    text = reply.text();
    start = reply.integer();
    end = reply.integer();
    weight = reply.real();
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

  /** How much the best label's log-odds fall without it. */
  public float weight() {
    return weight;
  }

  private List<Object> fields() {
    return Arrays.asList(text, start, end, weight);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Evidence && fields().equals(((Evidence) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "Evidence" + fields();
  }
}
