package org.textlite;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.RandomAccess;

/** An unmodifiable list of labels, best first. */
public final class Labels extends AbstractList<Label> implements RandomAccess {
  private final List<Label> items = new ArrayList<>();
  private final boolean truncated;
  private final List<Labels> more;
  private final List<Evidence> evidence;
  private final List<Entity> spans;

  private Labels(boolean truncated, List<Labels> more, List<Evidence> evidence, List<Entity> spans) {
    this.truncated = truncated;
    this.more = Collections.unmodifiableList(more);
    this.evidence = evidence;
    this.spans = spans;
  }

  static Labels read(Reply reply) {
    boolean truncated = reply.flag();
    List<Labels> more = new ArrayList<>();
    Labels first = new Labels(truncated, more, reply.list(Evidence::new), reply.list(Entity::new));
    for (int left = reply.integer(); left > 0; left--) {
      int group = reply.integer();
      while (more.size() < group) {
        more.add(
            new Labels(truncated, Collections.emptyList(), Collections.emptyList(), Collections.emptyList()));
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

  /** With {@link Options#explain}: the words that decided the best label. The highest weight comes first. */
  public List<Evidence> evidence() {
    return evidence;
  }

  /** With {@link Options#spans}: the parts of the text, from left to right. Their labels are languages. */
  public List<Entity> spans() {
    return spans;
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
