package org.textlite;

import java.util.AbstractList;
import java.util.List;
import java.util.RandomAccess;

/** An unmodifiable list of a text's tokens. */
public final class Tokens extends AbstractList<Token> implements RandomAccess {
  private final List<Token> items;
  private final boolean truncated;

  Tokens(Reply reply) {
    truncated = reply.flag();
    items = reply.list(Token::new);
  }

  /** Whether the input was too long for the model, and a part of it went unread. */
  public boolean truncated() {
    return truncated;
  }

  /** The id of each token. */
  public int[] ids() {
    return items.stream().mapToInt(Token::id).toArray();
  }

  @Override
  public Token get(int index) {
    return items.get(index);
  }

  @Override
  public int size() {
    return items.size();
  }
}
