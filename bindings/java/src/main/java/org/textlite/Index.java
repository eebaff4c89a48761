package org.textlite;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Documents to search by meaning and by keyword.
 *
 * <pre>{@code
 * try (Model model = Model.load("minilm.tflite"); Index index = Index.load(model, "help.index")) {
 *   String best = index.search("Where is my parcel?").get(0).id();
 * }
 * }</pre>
 *
 * <p>It shares its model, which may be closed first. Any number of threads may search it, change it and close
 * it at once. A change takes effect whole or not at all, and stays in memory until {@link #save(String)}.
 */
public final class Index implements AutoCloseable {
  private final Handle handle;

  private Index(Model model, Handle.Call open) {
    Handle.closeForgotten();
    handle = new Handle(this, "index", model.call(open).address(), Native::freeIndex);
  }

  /** An empty index, for a model that embeds texts. */
  public static Index create(Model model) {
    return create(model, new IndexOptions());
  }

  /** An empty index, with options. */
  public static Index create(Model model, IndexOptions options) {
    return new Index(model, address -> Native.createIndex(
        address, options.language, options.queryPrompt, options.documentPrompt, options.passageTokens));
  }

  /** Maps a file that was made with this model. */
  public static Index load(Model model, String path) {
    byte[] name = Utf8.encodeName(path, "path");
    return new Index(model, address -> Native.loadIndexPath(address, name));
  }

  /** Maps a file that was made with this model. */
  public static Index load(Model model, File file) {
    return load(model, file.getPath());
  }

  /** Maps a file of the default file system. Android has {@code Path} from API 26 on. */
  @NeedsApi26
  public static Index load(Model model, Path path) {
    return load(model, path.toFile());
  }

  /** Copies a file's bytes. */
  public static Index load(Model model, byte[] bytes) {
    Objects.requireNonNull(bytes, "bytes is null");
    return new Index(model, address -> Native.loadIndexArray(address, bytes));
  }

  /** Maps a part of an open file, such as an Android asset, as {@link Model#load(int, long, long)} does. */
  public static Index load(Model model, int descriptor, long offset, long length) {
    return new Index(model, address -> Native.loadIndexDescriptor(address, descriptor, offset, length));
  }

  /** How many documents it has. */
  public int size() {
    return call(Native::countDocuments).integer();
  }

  /** The documents' ids, in the order in which they were added. */
  public List<String> ids() {
    return call(Native::listIds).list(Reply::text);
  }

  /** Adds a document, in place of any that has its id. */
  public void add(Document document) {
    add(Collections.singletonList(document));
  }

  /** Adds many, which is quicker. If one is empty, or an id comes twice, it fails and adds none. */
  public void add(List<Document> documents) {
    List<String> ids = new ArrayList<>();
    List<String> texts = new ArrayList<>();
    List<String> titles = new ArrayList<>();
    for (Document document : documents) {
      ids.add(Objects.requireNonNull(document, "a document is null").id);
      texts.add(document.text);
      titles.add(document.title);
    }
    call(address -> Native.addDocuments(
        address, Utf8.encodeAll(ids, "id"), Utf8.encodeAll(texts, "text"), Utf8.encodeAll(titles, "title")));
  }

  /** Removes a document, and tells whether it was there. */
  public boolean remove(String id) {
    return remove(Collections.singletonList(id)) > 0;
  }

  /** Removes documents, and tells how many of them were there. */
  public int remove(List<String> ids) {
    return call(address -> Native.removeDocuments(address, Utf8.encodeAll(ids, "id"))).integer();
  }

  /** The best documents, each with its best passage. An empty query has none. */
  public Hits search(String query) {
    return search(query, SearchOptions.DEFAULT);
  }

  /** The best documents, with options. */
  public Hits search(String query, SearchOptions options) {
    return search(Collections.singletonList(query), options).get(0);
  }

  /** Hits for each query. */
  public List<Hits> search(List<String> queries) {
    return search(queries, SearchOptions.DEFAULT);
  }

  /** Hits for each query, with options. */
  public List<Hits> search(List<String> queries, SearchOptions options) {
    byte[][] encoded = Utf8.encodeAll(queries, "query");
    Handle.Call search = reranker -> use(address ->
        Native.search(address, encoded, options.topK, options.mode, options.candidates, reranker));
    Model model = options.reranker;
    return (model == null ? new Reply(search.on(0)) : model.call(search)).list(encoded.length, Hits::new);
  }

  /** Writes the file, whole or not at all. It may be the one that the index was loaded from. */
  public void save(String path) {
    call(address -> Native.saveIndex(address, Utf8.encodeName(path, "path")));
  }

  /** Writes the file, whole or not at all. */
  public void save(File file) {
    save(file.getPath());
  }

  /** Writes a file of the default file system, whole or not at all. */
  @NeedsApi26
  public void save(Path path) {
    save(path.toFile());
  }

  /** The bytes that {@link #save(String)} would write. */
  public byte[] toBytes() {
    return call(Native::indexBytes).bytes();
  }

  /** Frees the index without saving it, and without waiting: calls in progress finish first. */
  @Override
  public void close() {
    handle.close();
  }

  private byte @Nullable [] use(Handle.Call call) {
    byte[] reply = handle.use(call);
    Handle.keepAlive(this);
    return reply;
  }

  private Reply call(Handle.Call call) {
    return new Reply(use(call));
  }
}
