package org.textlite;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A piece of a text, as the model reads it. */
public final class Token {
  private final String token;
  private final int id;
  private final int typeId;
  private final int sequence;
  private final int start;
  private final int end;

  Token(Reply reply) {
    token = reply.text();
    id = reply.integer();
    typeId = reply.integer();
    sequence = reply.integer();
    start = reply.integer();
    end = reply.integer();
  }

  /** As the vocabulary spells it. */
  public String token() {
    return token;
  }

  /** Its place in the vocabulary. */
  public int id() {
    return id;
  }

  /** Its segment, as the model is told. */
  public int typeId() {
    return typeId;
  }

  /** 0 for the text, 1 for its pair, and -1 for an added token, whose offsets are 0. */
  public int sequence() {
    return sequence;
  }

  /** Where it starts, in UTF-16 units, as {@link String#substring} counts. */
  public int start() {
    return start;
  }

  /** Where it ends; the end is exclusive. */
  public int end() {
    return end;
  }

  private List<Object> fields() {
    return Arrays.asList(token, id, typeId, sequence, start, end);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Token && fields().equals(((Token) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return "Token" + fields();
  }
}
