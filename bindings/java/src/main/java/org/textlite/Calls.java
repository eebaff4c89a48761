package org.textlite;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Turns a model's calls into native ones, and their replies into results. */
final class Calls {
  private final Model model;
  private final Handle handle;
  private final AtomicBoolean hasWarned = new AtomicBoolean();

  /** Holding the model keeps it from counting as forgotten while a call prepares its arguments. */
  Calls(Model model, Handle handle) {
    this.model = model;
    this.handle = handle;
  }

  <T> List<T> texts(Native.Task task, List<String> texts, Options options, Function<Reply, T> read) {
    byte[][] encoded = Utf8.encodeAll(texts, "text");
    return ask(task, encoded, null, null, options).list(encoded.length, read);
  }

  <T> List<T> pairs(
      Native.Task task, List<String> texts, List<String> pairs, Options options, Function<Reply, T> read) {
    String firstName = task == Native.Task.ANSWER ? "question" : "text";
    String secondName = task == Native.Task.ANSWER ? "context" : "pair";
    byte[][] first = Utf8.encodeAll(texts, firstName);
    byte[][] second = Utf8.encodeAll(pairs, secondName);
    int count = first.length == 1 ? second.length : first.length;
    if (second.length != 1 && second.length != count) {
      throw mismatch(count, firstName, second.length, secondName + "s");
    }
    return ask(task, repeated(first, count), repeated(second, count), null, options).list(count, read);
  }

  List<float[]> embed(List<String> texts, Options options) {
    return texts(Native.Task.EMBED, texts, options, vectorReader(options));
  }

  float[] similarity(List<String> texts, List<String> pairs, Options options) {
    List<float[]> vectors = pairs(Native.Task.SIMILARITY, texts, pairs, options, vectorReader(options));
    float[] scores = new float[vectors.size()];
    for (int index = 0; index < scores.length; index++) {
      scores[index] = vectors.get(index)[0];
    }
    return scores;
  }

  List<Labels> choose(List<String> texts, List<? extends List<String>> choices, Options options) {
    byte[][] encoded = Utf8.encodeAll(texts, "text");
    List<List<String>> lists = new ArrayList<>(choices);
    if (lists.size() != 1 && lists.size() != encoded.length) {
      throw mismatch(encoded.length, "text", lists.size(), "lists of choices");
    }
    List<byte[]> all = new ArrayList<>();
    int[] counts = new int[encoded.length];
    for (int index = 0; index < counts.length; index++) {
      byte[][] own = Utf8.encodeAll(lists.get(lists.size() == 1 ? 0 : index), "choice");
      counts[index] = own.length;
      Collections.addAll(all, own);
    }
    return ask(Native.Task.CHOOSE, encoded, all.toArray(new byte[0][]), counts, options)
        .list(counts.length, Labels::read);
  }

  <T> List<T> images(Native.Task task, List<Image> images, Options options, Function<Reply, T> read) {
    Image[] all = images.toArray(new Image[0]);
    byte[][] pixels = new byte[all.length][];
    int[] layouts = new int[Math.multiplyExact(3, all.length)];
    for (int index = 0; index < all.length; index++) {
      Image image = Objects.requireNonNull(all[index], "an image is null");
      pixels[index] = image.pixels;
      layouts[3 * index] = image.width;
      layouts[3 * index + 1] = image.height;
      layouts[3 * index + 2] = image.format.ordinal();
    }
    return call(address ->
        Native.askImages(address, task.ordinal(), pixels, layouts, options.topK, options.threshold))
        .list(all.length, read);
  }

  Map<String, Tensor> run(Map<String, Tensor> tensors) {
    List<byte[]> names = new ArrayList<>();
    List<byte[]> data = new ArrayList<>();
    List<Integer> layouts = new ArrayList<>();
    for (Map.Entry<String, Tensor> entry : tensors.entrySet()) {
      Tensor tensor = Objects.requireNonNull(entry.getValue(), "a tensor is null");
      names.add(Utf8.encodeName(entry.getKey(), "a tensor's name"));
      data.add(tensor.data);
      Collections.addAll(layouts, tensor.type().code, tensor.shape().length);
      for (int dimension : tensor.shape()) {
        layouts.add(dimension);
      }
    }
    int[] numbers = layouts.stream().mapToInt(Integer::intValue).toArray();
    Reply reply = call(address ->
        Native.run(address, names.toArray(new byte[0][]), numbers, data.toArray(new byte[0][])));
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    for (int left = reply.integer(); left > 0; left--) {
      TensorInfo info = new TensorInfo(reply);
      outputs.put(info.name(), new Tensor(info.type(), reply.bytes(), info.shape()));
    }
    return Collections.unmodifiableMap(outputs);
  }

  static List<Entity> entities(Reply reply) {
    reply.flag(); // a tagger cuts nothing
    return reply.list(Entity::new);
  }

  static float[] imageVector(Reply reply) {
    reply.flag(); // an image is resized, never cut
    return reply.reals();
  }

  /** An array has no place to say that its text was cut, so the listener or the log hears of it. */
  private Function<Reply, float[]> vectorReader(Options options) {
    AtomicInteger next = new AtomicInteger();
    return reply -> {
      int index = next.getAndIncrement();
      if (reply.flag()) {
        if (options.onTruncated != null) {
          options.onTruncated.accept(index);
        } else if (!hasWarned.getAndSet(true)) {
          Logger.getLogger("org.textlite")
              .warning("a text was too long for the model, and was cut; Options.onTruncated tells which");
        }
      }
      return reply.reals();
    };
  }

  private Reply ask(Native.Task task, byte[][] texts, byte @Nullable [][] others,
      int @Nullable [] counts, Options options) {
    Objects.requireNonNull(options, "options is null");
    return call(address -> Native.ask(address, task.ordinal(), texts, others, counts,
        options.topK, options.threshold, options.prompt, options.languages, options.flags, options.template));
  }

  Reply call(Handle.Call call) {
    Reply reply = handle.call(call);
    Handle.keepAlive(model);
    return reply;
  }

  private static byte[][] repeated(byte[][] texts, int count) {
    if (texts.length == count) {
      return texts;
    }
    byte[][] copies = new byte[count][];
    Arrays.fill(copies, texts[0]);
    return copies;
  }

  private static TextliteException mismatch(int count, String name, int otherCount, String others) {
    return new TextliteException.BadInput("there are " + count + " " + name + "s and " + otherCount + " "
        + others + "; give as many of each, or one for all");
  }
}
