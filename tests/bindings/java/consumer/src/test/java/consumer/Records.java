package consumer;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.textlite.Entity;
import org.textlite.Evidence;
import org.textlite.Image;
import org.textlite.Label;
import org.textlite.Labels;
import org.textlite.Model;
import org.textlite.Options;

/** The conformance set. */
final class Records {
  static final Path FILES = Path.of(System.getProperty("files"));

  private Records() {}

  /** Android's own models are for another library. */
  static List<String> names() {
    List<String> names = Stream.of(FILES.toFile().list())
        .filter(name -> name.endsWith(".json") && !name.startsWith("android_"))
        .map(name -> name.replace(".json", "")).sorted().toList();
    assertTrue(names.size() > 30, "the conformance set is missing");
    return names;
  }

  static JsonNode read(String name) {
    try {
      return new ObjectMapper().readTree(FILES.resolve(name + ".json").toFile());
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static Path path(String name) {
    return FILES.resolve(read(name).get("model").asText());
  }

  static Model load(String name) {
    return Model.load(path(name));
  }

  /** The classifier, with zeros after it: a small file would be copied, and not mapped. */
  static byte[] largeClassifier() throws IOException {
    return Arrays.copyOf(Files.readAllBytes(path("classifier")), 3 << 20);
  }

  static Image image(JsonNode example) throws IOException {
    BufferedImage image = ImageIO.read(FILES.resolve(example.get("image").asText()).toFile());
    int width = image.getWidth();
    int height = image.getHeight();
    return Image.ofArgb(image.getRGB(0, 0, width, height, null, 0, width), width, height);
  }

  static List<String> strings(JsonNode array) {
    List<String> strings = new ArrayList<>();
    array.forEach(each -> strings.add(each.asText()));
    return strings;
  }

  /** Row-major, for arrays of any depth. */
  static float[] floats(JsonNode array) {
    String[] numbers = array.toString().replaceAll("[\\[\\]]", "").split(",");
    float[] floats = new float[numbers.length];
    for (int index = 0; index < floats.length; index++) {
      floats[index] = Float.parseFloat(numbers[index]);
    }
    return floats;
  }

  /** Scores that are nearer than the tolerance may change places. */
  static void checkLabels(JsonNode answer, Labels labels, float tolerance) {
    assertEquals(answer.get("labels").size(), labels.size());
    for (int index = 1; index < labels.size(); index++) {
      assertTrue(labels.get(index).score() <= labels.get(index - 1).score());
    }
    for (JsonNode expected : answer.get("labels")) {
      String name = expected.get("label").asText();
      Label label = labels.stream().filter(each -> each.label().equals(name)).findAny().orElseThrow();
      assertEquals(expected.get("score").asDouble(), label.score(), tolerance);
      assertEquals(expected.path("index").asInt(label.index()), label.index());
    }
    assertEquals(answer.path("truncated").asBoolean(), labels.truncated());
  }

  static Options optionsOf(JsonNode example) {
    JsonNode answer = example.get("answer");
    Options options = new Options().topK(answer.path("labels").size()).explain(answer.has("evidence"))
        .multiLabel(example.path("multi_label").asBoolean()).spans(answer.has("spans"));
    options = example.has("prompt") ? options.prompt(example.get("prompt").asText()) : options;
    return example.has("template") ? options.template(example.get("template").asText()) : options;
  }

  static void checkEvidence(JsonNode answer, String text, Labels labels, float tolerance) {
    assertEquals(answer.path("evidence").size(), labels.evidence().size());
    for (int index = 0; index < labels.evidence().size(); index++) {
      JsonNode expected = answer.get("evidence").get(index);
      Evidence found = labels.evidence().get(index);
      checkSpan(expected, text, found.text(), found.start(), found.end());
      assertEquals(expected.get("weight").asDouble(), found.weight(), tolerance);
    }
  }

  static void checkEntities(JsonNode spans, String text, List<Entity> entities, float tolerance) {
    assertEquals(spans.size(), entities.size());
    for (int index = 0; index < entities.size(); index++) {
      JsonNode expected = spans.get(index);
      Entity found = entities.get(index);
      checkSpan(expected, text, found.text(), found.start(), found.end());
      assertEquals(expected.get("label").asText(), found.label());
      assertEquals(expected.get("score").asDouble(), found.score(), tolerance);
    }
  }

  /** The records count code points. */
  static void checkSpan(JsonNode expected, String whole, String text, int start, int end) {
    assertEquals(whole.offsetByCodePoints(0, expected.get("start").asInt()), start);
    assertEquals(whole.offsetByCodePoints(0, expected.get("end").asInt()), end);
    assertEquals(expected.get(expected.has("answer") ? "answer" : "text").asText(), text);
  }

  /** Checks a model that was loaded from the record "classifier", and closes it. */
  static void checkClassifier(Model model) {
    try (model) {
      JsonNode example = read("classifier").at("/examples/0");
      checkLabels(example.get("answer"), model.classify(example.get("text").asText()), 1e-4f);
    }
  }
}
