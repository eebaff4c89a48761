package org.textlite;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.RandomAccess;

/** An unmodifiable list of labels, best first. */
public final class Labels extends AbstractList<Label> implements RandomAccess {
  private final List<Label> items;
  private final boolean truncated;
  private final List<Labels> more;

  private Labels(List<Label> items, boolean truncated, List<Labels> more) {
    this.items = items;
    this.truncated = truncated;
    this.more = Collections.unmodifiableList(more);
  }

  static Labels read(Reply reply) {
    boolean truncated = reply.flag();
    List<Labels> more = new ArrayList<>();
    Labels first = new Labels(new ArrayList<>(), truncated, more);
    for (int left = reply.integer(); left > 0; left--) {
      int group = reply.integer();
      while (more.size() < group) {
        more.add(new Labels(new ArrayList<>(), truncated, Collections.emptyList()));
      }
      (group == 0 ? first : more.get(group - 1)).items.add(new Label(reply));
    }
    return first;
  }

  /** Whether the input was too long for the model, and a part of it went unread. */
  public boolean truncated() {
    return truncated;
  }

  /** The labels for a text's later masks, or of a classifier's later outputs. */
  public List<Labels> more() {
    return more;
  }

  @Override
  public Label get(int index) {
    return items.get(index);
  }

  @Override
  public int size() {
    return items.size();
  }
}
