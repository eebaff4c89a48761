package consumer;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.textlite.Image;
import org.textlite.Label;
import org.textlite.Labels;
import org.textlite.LoadOptions;
import org.textlite.Model;
import org.textlite.Options;
import org.textlite.Tensor;
import org.textlite.TextliteException;

/** What the conformance set leaves out: lists, options, and each way of loading. */
class CallsTest {
  @Test
  void listsGiveWhatSingleCallsDo() {
    List<String> texts = List.of("The film was good.", "", "😀 Zoë\0 is in London");
    try (Model classifier = Records.load("classifier"); Model tagger = Records.load("tagger");
        Model answerer = Records.load("answerer"); Model chooser = Records.load("multiple_choice")) {
      assertEquals(texts.stream().map(classifier::classify).toList(), classifier.classify(texts));
      assertEquals(texts.stream().map(tagger::tag).toList(), tagger.tag(texts));
      assertEquals(texts.stream().map(text -> answerer.answer("who?", text)).toList(),
          answerer.answer(List.of("who?"), texts));
      List<String> choices = List.of("a", "film");
      assertEquals(texts.stream().map(text -> chooser.choose(text, choices)).toList(),
          chooser.choose(texts, List.of(choices)));
      assertEquals(List.of(), classifier.classify(List.of()));
      assertEquals(List.of(), answerer.answer(List.of("who?"), List.of()));
      assertEquals(1000, classifier.tokenize(Collections.nCopies(1000, "good")).size());
    }
  }

  @Test
  void optionsReachTheModel() {
    try (Model langid = Model.loadLangid(); Model masked = Records.load("fill_mask");
        Model embedder = Records.load("embedder")) {
      String text = "Bonjour tout le monde";
      assertEquals("fr", langid.identifyLanguage(text).get(0).label());
      assertEquals(5, langid.identifyLanguage(text).size());
      assertTrue(langid.identifyLanguage(text, new Options().topK(0)).size() > 100);
      assertEquals(1, langid.identifyLanguage(text, new Options().threshold(0.5)).size());
      for (Label label : langid.identifyLanguage(text, new Options().languages("en", "de"))) {
        assertTrue(List.of("en", "de", "und").contains(label.label()));
      }
      assertEquals(5, masked.fillMask("the [MASK] is [MASK]").more().get(0).size());
      List<Integer> cut = new ArrayList<>();
      embedder.embed(List.of("good", "good ".repeat(5000)), new Options().onTruncated(cut::add));
      assertEquals(List.of(1), cut);
    }
  }

  @Test
  void stringTensorsReachTheGraph() {
    JsonNode example = Records.read("ngrams_8_bits").at("/examples/0");
    try (Model model = Records.load("ngrams_8_bits")) {
      Tensor text = Tensor.of(List.of(example.get("text").asText()), 1);
      assertEquals(List.of(example.get("text").asText()), text.strings());
      Map<String, Tensor> outputs = model.run(Map.of(model.inputs().get(0).name(), text));
      Tensor scores = outputs.get(model.outputs().get(0).name());
      JsonNode best = example.at("/answer/labels/0");
      int index = model.labels().indexOf(best.get("label").asText());
      assertEquals(best.get("score").asDouble(), scores.floats()[index], 1e-4);
    }
  }

  @Test
  void everyPixelFormatGivesOneAnswer() {
    try (Model model = Records.load("image_classifier")) {
      Labels expected = model.classifyImage(Image.ofArgb(new int[] {0xff107020}, 1, 1));
      assertEquals(List.of(expected, expected), model.classifyImage(List.of(
          Image.of(new byte[] {0x10, 0x70, 0x20}, 1, 1, Image.Format.RGB),
          Image.of(new byte[] {0x10, 0x70, 0x20, 0}, 1, 1, Image.Format.RGBA))));
    }
  }

  @Test
  void loadsFromMemory() throws IOException {
    byte[] bytes = Files.readAllBytes(Records.path("classifier"));
    Records.checkClassifier(Model.load(bytes, new LoadOptions().threads(2)));
    int size = bytes.length + 9;
    for (ByteBuffer buffer : List.of(ByteBuffer.allocate(size), ByteBuffer.allocateDirect(size))) {
      buffer.position(3).put(bytes).flip().position(3);
      Model model = Model.load(buffer.asReadOnlyBuffer());
      buffer.put(new byte[bytes.length]);
      Records.checkClassifier(model);
    }
  }

  @Test
  void loadsFromTheMiddleOfAPackage(@TempDir Path folder) throws IOException {
    byte[] bytes = Records.largeClassifier();
    for (int offset : new int[] {52, 53}) {
      byte[] whole = new byte[bytes.length + 99];
      System.arraycopy(bytes, 0, whole, offset, bytes.length);
      Path file = Files.write(folder.resolve(offset + ".apk"), whole);
      Model model;
      try (FileChannel channel = FileChannel.open(file)) {
        int descriptor = descriptorOf(file);
        assertThrows(TextliteException.class, () -> Model.load(descriptor, offset, 1L << 40));
        assertThrows(TextliteException.class, () -> Model.load(descriptor, -1, bytes.length));
        model = Model.load(descriptor, offset, bytes.length);
        assertEquals(0, channel.position());
      }
      Records.checkClassifier(model);
    }
  }

  @Test
  void outlivesItsFile(@TempDir Path folder) throws IOException {
    Path file = Files.write(folder.resolve("Données 模型 😀.tflite"), Records.largeClassifier());
    Model model = Model.load(file.toFile());
    Files.write(file, new byte[0]);
    Records.checkClassifier(model);
  }

  private static int descriptorOf(Path file) throws IOException {
    for (File link : new File("/proc/self/fd").listFiles()) {
      if (link.exists() && Files.isSameFile(link.toPath(), file)) {
        return Integer.parseInt(link.getName());
      }
    }
    throw new AssertionError("the file is not open");
  }
}
