package org.textlite;

import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A .tflite file, checked and ready to run.
 *
 * <pre>{@code
 * try (Model model = Model.load("sst2.tflite")) {
 *   String best = model.classify("A lovely film.").get(0).label();
 * }
 * }</pre>
 *
 * <p>Any number of threads may call it, and close it, at once. A call blocks until it has its answer. A list
 * of inputs gives a list of results, and is quicker than a call for each. Failures are
 * {@link TextliteException}s, and a call on a closed model is an {@link IllegalStateException}.
 */
public final class Model implements AutoCloseable {
  private final Handle handle;
  private final Calls calls;
  private final String task;
  private final List<String> labels;
  private final List<String> prompts;
  private final List<String> signatures;
  private final List<TensorInfo> inputs;
  private final List<TensorInfo> outputs;

  private Model(Supplier<byte @Nullable []> load) {
    NativeLoader.load();
    Handle.closeForgotten();
    handle = new Handle(this, "model", new Reply(load.get()).address(), Native::free);
    calls = new Calls(this, handle);
    Reply facts = handle.call(Native::describe);
    task = facts.text();
    labels = facts.list(Reply::text);
    prompts = facts.list(Reply::text);
    signatures = facts.list(Reply::text);
    inputs = facts.list(TensorInfo::new);
    outputs = facts.list(TensorInfo::new);
  }

  /** Maps a file. The model keeps its answers if the file is then overwritten or deleted. */
  public static Model load(String path) {
    return load(path, LoadOptions.DEFAULT);
  }

  /** Maps a file, with options. */
  public static Model load(String path, LoadOptions options) {
    byte[] name = Utf8.encodeName(path, "path");
    return new Model(() -> Native.loadPath(name, options.signature, options.threads, options.flags));
  }

  /** Maps a file. */
  public static Model load(File file) {
    return load(file, LoadOptions.DEFAULT);
  }

  /** Maps a file, with options. */
  public static Model load(File file, LoadOptions options) {
    return load(file.getPath(), options);
  }

  /** Maps a file of the default file system. Android has {@code Path} from API 26 on. */
  @NeedsApi26
  public static Model load(Path path) {
    return load(path, LoadOptions.DEFAULT);
  }

  /** Maps a file of the default file system, with options. */
  @NeedsApi26
  public static Model load(Path path, LoadOptions options) {
    return load(path.toFile(), options);
  }

  /** Copies a file's bytes. */
  public static Model load(byte[] bytes) {
    return load(bytes, LoadOptions.DEFAULT);
  }

  /** Copies a file's bytes, with options. */
  public static Model load(byte[] bytes, LoadOptions options) {
    Objects.requireNonNull(bytes, "bytes is null");
    return new Model(() -> Native.loadArray(bytes, options.signature, options.threads, options.flags));
  }

  /** Copies the remaining bytes of a buffer. Its position does not move. */
  public static Model load(ByteBuffer buffer) {
    return load(buffer, LoadOptions.DEFAULT);
  }

  /** Copies the remaining bytes of a buffer, with options. */
  public static Model load(ByteBuffer buffer, LoadOptions options) {
    ByteBuffer rest = buffer.slice();
    if (rest.isDirect()) {
      return new Model(() -> Native.loadDirect(rest, options.signature, options.threads, options.flags));
    }
    byte[] bytes = new byte[rest.remaining()];
    rest.get(bytes);
    return load(bytes, options);
  }

  /**
   * Maps a part of an open file, such as an Android asset. A length of -1 is the rest of the file. The
   * descriptor stays the caller's, who may close it at once. On Windows it is the file's HANDLE.
   */
  public static Model load(int descriptor, long offset, long length) {
    return load(descriptor, offset, length, LoadOptions.DEFAULT);
  }

  /** Maps a part of an open file, such as an Android asset, with options. */
  public static Model load(int descriptor, long offset, long length, LoadOptions options) {
    return new Model(() ->
        Native.loadDescriptor(descriptor, offset, length, options.signature, options.threads, options.flags));
  }

  /** The built-in model for {@link #identifyLanguage(String)}. Its labels are the languages that it knows. */
  public static Model loadLangid() {
    return new Model(Native::loadLangid);
  }

  /** Such as "text-classification"; "unknown" for a model that takes only tensors. */
  public String task() {
    return task;
  }

  /** The names of the model's classes. */
  public List<String> labels() {
    return labels;
  }

  /** The names of the model's prompts. */
  public List<String> prompts() {
    return prompts;
  }

  /** The names of the file's signatures. */
  public List<String> signatures() {
    return signatures;
  }

  /** What {@link #run} takes. */
  public List<TensorInfo> inputs() {
    return inputs;
  }

  /** What {@link #run} gives. */
  public List<TensorInfo> outputs() {
    return outputs;
  }

  /** Labels, best first. */
  public Labels classify(String text) {
    return classify(text, Options.DEFAULT);
  }

  /** Labels, best first, with options. */
  public Labels classify(String text, Options options) {
    return classify(one(text), options).get(0);
  }

  /** Labels for each text. */
  public List<Labels> classify(List<String> texts) {
    return classify(texts, Options.DEFAULT);
  }

  /** Labels for each text, with options. */
  public List<Labels> classify(List<String> texts, Options options) {
    return calls.texts(Native.Task.CLASSIFY, texts, options, Labels::read);
  }

  /** Labels for a text and its pair. */
  public Labels classify(String text, String pair) {
    return classify(text, pair, Options.DEFAULT);
  }

  /** Labels for a text and its pair, with options. */
  public Labels classify(String text, String pair, Options options) {
    return classify(one(text), one(pair), options).get(0);
  }

  /** Labels for each text and its pair. One text with many pairs ranks passages for a query. */
  public List<Labels> classify(List<String> texts, List<String> pairs) {
    return classify(texts, pairs, Options.DEFAULT);
  }

  /** Labels for each text and its pair, with options. */
  public List<Labels> classify(List<String> texts, List<String> pairs, Options options) {
    return calls.pairs(Native.Task.CLASSIFY, texts, pairs, options, Labels::read);
  }

  /** A text's vector. */
  public float[] embed(String text) {
    return embed(text, Options.DEFAULT);
  }

  /** A text's vector, with options. */
  public float[] embed(String text, Options options) {
    return embed(one(text), options).get(0);
  }

  /** A vector for each text. */
  public List<float[]> embed(List<String> texts) {
    return embed(texts, Options.DEFAULT);
  }

  /** A vector for each text, with options. */
  public List<float[]> embed(List<String> texts, Options options) {
    return calls.embed(texts, options);
  }

  /** How alike two texts are. That is the cosine, unless the checkpoint names another measure. */
  public float similarity(String text, String pair) {
    return similarity(text, pair, Options.DEFAULT);
  }

  /** How alike two texts are, with options. */
  public float similarity(String text, String pair, Options options) {
    return similarity(one(text), one(pair), options)[0];
  }

  /** How alike each text and its pair are. A list of one goes with each of the other list. */
  public float[] similarity(List<String> texts, List<String> pairs) {
    return similarity(texts, pairs, Options.DEFAULT);
  }

  /** How alike each text and its pair are, with options. */
  public float[] similarity(List<String> texts, List<String> pairs, Options options) {
    return calls.similarity(texts, pairs, options);
  }

  /** Entities, from left to right. A long text is read whole. */
  public List<Entity> tag(String text) {
    return tag(text, Options.DEFAULT);
  }

  /** Entities, from left to right, with options. */
  public List<Entity> tag(String text, Options options) {
    return tag(one(text), options).get(0);
  }

  /** The entities of each text. */
  public List<List<Entity>> tag(List<String> texts) {
    return tag(texts, Options.DEFAULT);
  }

  /** The entities of each text, with options. */
  public List<List<Entity>> tag(List<String> texts, Options options) {
    return calls.texts(Native.Task.TAG, texts, options, Calls::entities);
  }

  /** The context's best span for the question. It is empty if none answers it. */
  public Answer answer(String question, String context) {
    return answer(question, context, Options.DEFAULT);
  }

  /** The context's best span for the question, with options. */
  public Answer answer(String question, String context, Options options) {
    return answer(one(question), one(context), options).get(0);
  }

  /** An answer for each question and its context. A list of one goes with each of the other list. */
  public List<Answer> answer(List<String> questions, List<String> contexts) {
    return answer(questions, contexts, Options.DEFAULT);
  }

  /** An answer for each question and its context, with options. */
  public List<Answer> answer(List<String> questions, List<String> contexts, Options options) {
    return calls.pairs(Native.Task.ANSWER, questions, contexts, options, Answer::new);
  }

  /**
   * The likeliest words for the first {@code [MASK]} or {@code <mask>}. Those for later ones are in {@link
   * Labels#more}.
   */
  public Labels fillMask(String text) {
    return fillMask(text, Options.DEFAULT);
  }

  /** The likeliest words for the first {@code [MASK]} or {@code <mask>}, with options. */
  public Labels fillMask(String text, Options options) {
    return fillMask(one(text), options).get(0);
  }

  /** The likeliest words for the masks of each text. */
  public List<Labels> fillMask(List<String> texts) {
    return fillMask(texts, Options.DEFAULT);
  }

  /** The likeliest words for the masks of each text, with options. */
  public List<Labels> fillMask(List<String> texts, Options options) {
    return calls.texts(Native.Task.FILL_MASK, texts, options, Labels::read);
  }

  /** All the choices as labels, best first. Embedders, cross-encoders and NLI models rank them too. */
  public Labels choose(String text, List<String> choices) {
    return choose(text, choices, Options.DEFAULT);
  }

  /** The choices as labels, with options. */
  public Labels choose(String text, List<String> choices, Options options) {
    return choose(one(text), one(choices), options).get(0);
  }

  /** Ranks the choices of each text. A single list of choices goes with every text. */
  public List<Labels> choose(List<String> texts, List<? extends List<String>> choices) {
    return choose(texts, choices, Options.DEFAULT);
  }

  /** Ranks the choices of each text, with options. */
  public List<Labels> choose(List<String> texts, List<? extends List<String>> choices, Options options) {
    return calls.choose(texts, choices, options);
  }

  /**
   * Languages, best first. "und" leads where the text has none, or the best is below the model's threshold.
   */
  public Labels identifyLanguage(String text) {
    return identifyLanguage(text, Options.DEFAULT);
  }

  /** Languages, best first, with options. */
  public Labels identifyLanguage(String text, Options options) {
    return identifyLanguage(one(text), options).get(0);
  }

  /** The languages of each text. */
  public List<Labels> identifyLanguage(List<String> texts) {
    return identifyLanguage(texts, Options.DEFAULT);
  }

  /** The languages of each text, with options. */
  public List<Labels> identifyLanguage(List<String> texts, Options options) {
    return calls.texts(Native.Task.IDENTIFY_LANGUAGE, texts, options, Labels::read);
  }

  /** Labels for an image, best first. */
  public Labels classifyImage(Image image) {
    return classifyImage(image, Options.DEFAULT);
  }

  /** Labels for an image, best first, with options. */
  public Labels classifyImage(Image image, Options options) {
    return classifyImage(one(image), options).get(0);
  }

  /** Labels for each image. */
  public List<Labels> classifyImage(List<Image> images) {
    return classifyImage(images, Options.DEFAULT);
  }

  /** Labels for each image, with options. */
  public List<Labels> classifyImage(List<Image> images, Options options) {
    return calls.images(Native.Task.CLASSIFY, images, options, Labels::read);
  }

  /** An image's vector. */
  public float[] embedImage(Image image) {
    return embedImage(one(image)).get(0);
  }

  /** A vector for each image. */
  public List<float[]> embedImage(List<Image> images) {
    return calls.images(Native.Task.EMBED, images, Options.DEFAULT, Calls::imageVector);
  }

  /** Tokens, with no prompt and no padding, cut to the model's length unless it tags or answers. */
  public Tokens tokenize(String text) {
    return tokenize(one(text)).get(0);
  }

  /** The tokens of a text and its pair. */
  public Tokens tokenize(String text, String pair) {
    return tokenize(one(text), one(pair)).get(0);
  }

  /** The tokens of each text. */
  public List<Tokens> tokenize(List<String> texts) {
    return calls.texts(Native.Task.TOKENIZE, texts, Options.DEFAULT, Tokens::new);
  }

  /** The tokens of each text and its pair. */
  public List<Tokens> tokenize(List<String> texts, List<String> pairs) {
    return calls.pairs(Native.Task.TOKENIZE, texts, pairs, Options.DEFAULT, Tokens::new);
  }

  /**
   * Runs the graph once, on tensors by name. Floats for an input of another type are converted, and so
   * quantized. The outputs are in the model's order.
   */
  public Map<String, Tensor> run(Map<String, Tensor> tensors) {
    return calls.run(tensors);
  }

  /**
   * Frees the model, without waiting: calls in progress finish first, and later ones fail. Results stay
   * valid. Closing again does nothing.
   */
  @Override
  public void close() {
    handle.close();
  }

  @Override
  public String toString() {
    return "Model[" + task + "]";
  }

  Reply call(Handle.Call call) {
    return calls.call(call);
  }

  private static <T> List<T> one(T item) {
    return Collections.singletonList(item);
  }
}
