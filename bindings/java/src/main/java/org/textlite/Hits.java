package org.textlite;

import java.util.AbstractList;
import java.util.List;
import java.util.RandomAccess;

/** An unmodifiable list of hits, best first. */
public final class Hits extends AbstractList<Hit> implements RandomAccess {
  private final boolean truncated;
  private final List<Hit> hits;

  Hits(Reply reply) {
    truncated = reply.flag();
    hits = reply.list(Hit::new);
  }

  /** Whether the query, or with a reranker the query and a passage, was cut to fit a model. */
  public boolean truncated() {
    return truncated;
  }

  @Override
  public Hit get(int index) {
    return hits.get(index);
  }

  @Override
  public int size() {
    return hits.size();
  }
}
