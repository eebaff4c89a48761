package consumer;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.textlite.Answer;
import org.textlite.Labels;
import org.textlite.Model;
import org.textlite.Options;
import org.textlite.Tensor;
import org.textlite.TensorInfo;
import org.textlite.Token;
import org.textlite.Tokens;

/** The oracles' answers, which every other binding gives too. */
class ConformanceTest {
  @ParameterizedTest
  @MethodSource("consumer.Records#names")
  void answers(String name) throws IOException {
    JsonNode record = Records.read(name);
    String task = record.get("task").asText();
    float tolerance = record.get("tolerance").floatValue();
    try (Model model = Records.load(name)) {
      if (record.has("labels")) {
        assertEquals(task, model.task());
        assertEquals(Records.strings(record.get("labels")), model.labels());
      }
      for (JsonNode example : record.get("examples")) {
        checkExample(model, task, example, tolerance);
      }
      record.path("tokens").forEach(example -> checkTokens(model, example));
      record.path("tensors").forEach(example -> checkTensors(model, example, tolerance));
    }
  }

  private static void checkExample(Model model, String task, JsonNode example, float tolerance)
      throws IOException {
    String text = example.path("text").textValue();
    String pair = example.path("pair").textValue();
    JsonNode answer = example.get("answer");
    List<Integer> cut = new ArrayList<>();
    Options options = Records.optionsOf(example).onTruncated(cut::add);
    if (answer.has("embedding")) {
      assertArrayEquals(Records.floats(answer.get("embedding")), model.embed(text, options), tolerance);
      assertEquals(answer.path("truncated").asBoolean(), cut.contains(0));
    } else if (answer.has("similarity")) {
      assertEquals(answer.get("similarity").asDouble(), model.similarity(text, pair, options), tolerance);
    } else if (answer.has("entities")) {
      Records.checkEntities(answer.get("entities"), text, model.tag(text), tolerance);
    } else if (answer.has("answer")) {
      String context = example.get("context").asText();
      Answer found = model.answer(text, context);
      Records.checkSpan(answer, context, found.text(), found.start(), found.end());
      assertEquals(answer.get("score").asDouble(), found.score(), tolerance);
      assertEquals(answer.path("truncated").asBoolean(), found.truncated());
    } else {
      Labels labels = switch (example.has("choices") ? "multiple-choice" : task) {
        case "image-classification" -> model.classifyImage(Records.image(example), options);
        case "multiple-choice" -> model.choose(text, Records.strings(example.get("choices")), options);
        case "fill-mask" -> model.fillMask(text, options);
        case "language-identification" -> model.identifyLanguage(text, options);
        default -> pair == null ? model.classify(text, options) : model.classify(text, pair, options);
      };
      Records.checkLabels(answer, labels, tolerance);
      Records.checkEvidence(answer, text, labels, tolerance);
      Records.checkEntities(answer.path("spans"), text, labels.spans(), tolerance);
    }
  }

  private static void checkTokens(Model model, JsonNode example) {
    String text = example.get("text").asText();
    String pair = example.path("pair").textValue();
    JsonNode answer = example.get("answer");
    Tokens tokens = pair == null ? model.tokenize(text) : model.tokenize(text, pair);
    assertArrayEquals(new ObjectMapper().convertValue(answer.get("ids"), int[].class), tokens.ids());
    for (int index = 0; index < tokens.size(); index++) {
      Token token = tokens.get(index);
      if (answer.has("tokens")) {
        assertEquals(answer.get("tokens").get(index).asText(), token.token());
      }
      if (answer.has("type_ids")) {
        assertEquals(answer.get("type_ids").get(index).asInt(), token.typeId());
      }
      if (answer.has("offsets")) {
        String whole = token.sequence() == 1 ? pair : text;
        JsonNode ends = answer.get("offsets").get(index);
        assertEquals(whole.offsetByCodePoints(0, ends.get(0).asInt()), token.start());
        assertEquals(whole.offsetByCodePoints(0, ends.get(1).asInt()), token.end());
      }
    }
  }

  private static void checkTensors(Model model, JsonNode example, float tolerance) {
    Map<String, Tensor> inputs = new HashMap<>();
    for (TensorInfo input : model.inputs()) {
      JsonNode rows = example.get("inputs").get(input.name());
      float[] values = Records.floats(rows);
      int[] ids = new int[values.length];
      Arrays.setAll(ids, index -> (int) values[index]);
      inputs.put(input.name(), Tensor.of(ids, shapeOf(rows)));
    }
    Map<String, Tensor> outputs = model.run(inputs);
    assertEquals(example.at("/answer/outputs").size(), outputs.size());
    outputs.forEach((name, tensor) -> {
      JsonNode rows = example.at("/answer/outputs").get(name);
      assertArrayEquals(shapeOf(rows), tensor.shape());
      assertArrayEquals(Records.floats(rows), tensor.floats(), tolerance);
    });
  }

  private static int[] shapeOf(JsonNode rows) {
    return Stream.iterate(rows, JsonNode::isArray, each -> each.get(0)).mapToInt(JsonNode::size).toArray();
  }
}
