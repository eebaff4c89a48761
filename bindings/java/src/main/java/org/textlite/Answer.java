package org.textlite;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The part of a context that answers a question. */
public final class Answer {
  private final String text;
  private final int start;
  private final int end;
  private final float score;
  private final boolean truncated;

  Answer(Reply reply) {
    boolean wasCut = reply.flag();
    Entity span = reply.list(Entity::new).get(0);
    text = span.text();
    start = span.start();
    end = span.end();
    score = span.score();
    truncated = wasCut;
  }

  /** The context from {@link #start} to {@link #end}; empty if it holds no answer. */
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

  /** Whether a part of the input went unread. */
  public boolean truncated() {
    return truncated;
  }

  private List<Object> fields() {
    return Arrays.asList(text, start, end, score, truncated);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Answer && fields().equals(((Answer) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "Answer" + fields();
  }
}
