package consumer;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.textlite.Image;
import org.textlite.LoadOptions;
import org.textlite.Model;
import org.textlite.Options;
import org.textlite.Tensor;
import org.textlite.TextliteException.BadInput;
import org.textlite.TextliteException.Damaged;
import org.textlite.TextliteException.Io;
import org.textlite.TextliteException.WrongTask;
import org.textlite.TextliteException;

/** Each mistake gets its own exception, and leaves the model as it was. */
class BadInputTest {
  private final Model model = Records.load("classifier");

  @AfterEach
  void stillAnswers() {
    Records.checkClassifier(model);
  }

  private static void refused(Class<? extends Exception> type, String words, Executable call) {
    String message = String.valueOf(assertThrows(type, call).getMessage());
    assertTrue(message.contains(words), message);
  }

  @Test
  void texts() {
    refused(BadInput.class, "lone surrogate at offset 2", () -> model.classify("a \ud83d"));
    refused(BadInput.class, "text at index 1", () -> model.classify(List.of("a", "\ude00\ud83d")));
    refused(BadInput.class, "pair has a lone", () -> model.classify("a", "\ude00"));
    refused(NullPointerException.class, "index 1 is null", () -> model.classify(Arrays.asList("a", null)));
    refused(NullPointerException.class, "options", () -> model.classify("a", (Options) null));
    refused(BadInput.class, "2 texts and 0 pairs", () -> model.classify(List.of("a", "b"), List.of()));
    refused(WrongTask.class, "cannot tag", () -> model.tag("a"));
    try (Model chooser = Records.load("multiple_choice")) {
      refused(BadInput.class, "choice", () -> chooser.choose("a", List.of()));
    }
  }

  @Test
  void options() {
    refused(BadInput.class, "topK", () -> new Options().topK(-1));
    refused(BadInput.class, "NaN", () -> new Options().threshold(Double.NaN));
    refused(BadInput.class, "NUL", () -> new Options().prompt("a\0b"));
    refused(BadInput.class, "threads", () -> new LoadOptions().threads(-1));
    refused(TextliteException.class, "absent",
        () -> Model.load(Records.path("classifier"), new LoadOptions().signature("absent")));
  }

  @Test
  void imagesAndTensors() {
    refused(BadInput.class, "no image", () -> Image.of(new byte[11], 2, 2, Image.Format.RGB));
    refused(BadInput.class, "no image", () -> Image.ofArgb(new int[0], 65536, 65536));
    refused(BadInput.class, "no image", () -> Image.ofArgb(new int[1], -1, -1));
    refused(WrongTask.class, "", () -> model.embedImage(Image.ofArgb(new int[1], 1, 1)));
    refused(BadInput.class, "", () -> model.run(Map.of()));
    int[] two = {1, 1};
    for (Tensor tensor : List.of(Tensor.of(two, 1, 9), Tensor.of(two, -1, -2), Tensor.of(two),
        Tensor.of(two, 1 << 30, 1 << 30), Tensor.of(two, new int[100]), Tensor.of(List.of("a", "b"), 1, 2),
        Tensor.of(new int[] {1 << 30, -5}, 1, 2), Tensor.ofBytes(Tensor.Type.INT32, new byte[7], 1, 2))) {
      Map<String, Tensor> inputs = new HashMap<>();
      model.inputs().forEach(input -> inputs.put(input.name(), tensor));
      assertThrows(TextliteException.class, () -> model.run(inputs), tensor.toString());
    }
    refused(BadInput.class, "holds INT32", () -> Tensor.of(two, 2).floats());
  }

  @Test
  void files() throws IOException {
    refused(Io.class, "absent 😀", () -> Model.load("absent 😀.tflite"));
    refused(BadInput.class, "NUL", () -> Model.load(Records.path("classifier") + "\0.txt"));
    refused(TextliteException.class, "", () -> Model.load(-1, 0, -1));
    refused(TextliteException.class, "", () -> Model.load(ByteBuffer.allocateDirect(0)));
    refused(NullPointerException.class, "bytes", () -> Model.load((byte[]) null));
    byte[] bytes = Files.readAllBytes(Records.path("classifier"));
    refused(Damaged.class, "", () -> Model.load(Arrays.copyOf(bytes, bytes.length / 2)));
    Random random = new Random(1);
    int refusals = 0;
    for (int trial = 0; trial < 300; trial++) {
      byte[] damaged = bytes.clone();
      for (int flip = 0; flip < 8; flip++) {
        damaged[random.nextInt(damaged.length)] ^= (byte) (1 << random.nextInt(8));
      }
      try (Model other = Model.load(damaged)) {
        other.classify("The film was good.");
      } catch (TextliteException error) {
        refusals++;
      }
    }
    assertTrue(refusals > 0);
  }
}
