package org.textlite;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A document that a search found, with its best passage. */
public final class Hit {
  private final String id;
  private final String title;
  private final String text;
  private final int start;
  private final int end;
  private final float score;

  Hit(Reply reply) {
    id = reply.text();
    title = reply.text();
    text = reply.text();
    start = reply.integer();
    end = reply.integer();
    score = reply.real();
  }

  /** The document's id. */
  public String id() {
    return id;
  }

  /** The document's title, which may be empty. */
  public String title() {
    return title;
  }

  /** The document's text from {@link #start} to {@link #end}. */
  public String text() {
    return text;
  }

  /** Where the passage starts, in UTF-16 units, as {@link String#substring} counts. */
  public int start() {
    return start;
  }

  /** Where it ends; the end is exclusive. */
  public int end() {
    return end;
  }

  /** Higher is better. It compares the hits of one query, not those of different ones. */
  public float score() {
    return score;
  }

  private List<Object> fields() {
    return Arrays.asList(id, title, text, start, end, score);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Hit && fields().equals(((Hit) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "Hit" + fields();
  }
}
