package consumer;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.textlite.Document;
import org.textlite.Hit;
import org.textlite.Hits;
import org.textlite.Index;
import org.textlite.IndexOptions;
import org.textlite.Model;
import org.textlite.SearchOptions;
import org.textlite.TextliteException;

/** The index of the conformance set. */
class SearchTest {
  private static final String NAME = "search/documents";
  private static final JsonNode RECORD = Records.read(NAME);
  private static final Path RELEASED = Records.FILES.resolve(RECORD.get("index").asText());

  private static void checkHits(Index index) {
    Map<String, String> texts = new LinkedHashMap<>();
    RECORD.get("documents").forEach(each -> texts.put(each.get("id").asText(), each.get("text").asText()));
    assertEquals(List.copyOf(texts.keySet()), index.ids());
    try (Model reranker = Model.load(Records.FILES.resolve(RECORD.get("reranker").asText()))) {
      for (JsonNode example : RECORD.get("examples")) {
        SearchOptions options = new SearchOptions().topK(example.get("top_k").asInt())
            .mode(SearchOptions.Mode.valueOf(example.get("mode").asText().toUpperCase(Locale.ROOT)));
        options = example.get("rerank").asBoolean() ? options.rerank(reranker) : options;
        Hits hits = index.search(example.get("text").asText(), options);
        assertEquals(example.at("/answer/hits").size(), hits.size());
        for (int rank = 0; rank < hits.size(); rank++) {
          JsonNode expected = example.at("/answer/hits").get(rank);
          Hit hit = hits.get(rank);
          assertEquals(expected.get("id").asText(), hit.id());
          assertEquals(expected.get("title").asText(), hit.title());
          assertEquals(expected.get("score").asDouble(), hit.score(), RECORD.get("tolerance").asDouble());
          Records.checkSpan(expected, texts.get(hit.id()), hit.text(), hit.start(), hit.end());
        }
      }
    }
  }

  @Test
  void theCommandsIndexOutlivesItsModel() {
    Model model = Records.load(NAME);
    try (Index index = Index.load(model, RELEASED)) {
      model.close();
      checkHits(index);
      assertTrue(index.search("").isEmpty());
      assertTrue(index.search("good ".repeat(99)).truncated());
    }
  }

  @Test
  void anIndexIsBuiltChangedAndSaved(@TempDir Path folder) throws IOException {
    try (Model model = Records.load(NAME);
        Index index = Index.create(model, new IndexOptions().language("en").queryPrompt("query"))) {
      index.add(List.of(new Document("gone", "good films"), new Document("good", "bad")));
      for (JsonNode each : RECORD.get("documents")) {
        String title = each.path("title").asText();
        index.add(new Document(each.get("id").asText(), each.get("text").asText(), title));
      }
      assertTrue(index.remove("gone"));
      assertFalse(index.remove("gone"));
      checkHits(index);
      index.save(folder.resolve("a.index"));
      assertArrayEquals(index.toBytes(), Files.readAllBytes(folder.resolve("a.index")));
      try (Index again = Index.load(model, index.toBytes())) {
        checkHits(again);
      }
    }
  }

  @Test
  void badInputIsRefused() {
    try (Model model = Records.load(NAME); Model other = Records.load("embedder")) {
      assertThrows(TextliteException.BadInput.class, () -> Index.load(other, RELEASED));
      assertThrows(TextliteException.Damaged.class, () -> Index.load(model, new byte[9]));
      Index index = Index.load(model, RELEASED);
      List<Document> twice = List.of(new Document("a", "good"), new Document("a", "bad"));
      assertThrows(TextliteException.BadInput.class, () -> index.add(twice));
      SearchOptions noCrossEncoder = new SearchOptions().rerank(other);
      assertThrows(TextliteException.WrongTask.class, () -> index.search("a", noCrossEncoder));
      assertEquals(RECORD.get("documents").size(), index.size());
      index.close();
      assertThrows(IllegalStateException.class, () -> index.search("a"));
    }
  }
}
