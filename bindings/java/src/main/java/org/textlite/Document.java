package org.textlite;

import java.util.Objects;

/** A text for an {@link Index}, of any length. */
public final class Document {
  final String id;
  final String text;
  final String title;

  /** A document without a title. */
  public Document(String id, String text) {
    this(id, text, "");
  }

  /** The title is read with each passage of the text. */
  public Document(String id, String text, String title) {
    this.id = Objects.requireNonNull(id, "id is null");
    this.text = Objects.requireNonNull(text, "text is null");
    this.title = Objects.requireNonNull(title, "title is null");
  }

  @Override
  public String toString() {
    return "Document[" + id + "]";
  }
}
