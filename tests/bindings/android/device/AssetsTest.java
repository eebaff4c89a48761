import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import androidx.test.platform.app.InstrumentationRegistry;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Scanner;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Test;
import org.textlite.Label;
import org.textlite.Labels;
import org.textlite.Model;
import org.textlite.Options;

/** On a device or an emulator: classifiers of the conformance set, from assets, give the oracles' answers. */
public class AssetsTest {
  private static final String[] NAMES = {
      "classifier", "fp16", "int4", "int8", "int8_dynamic", "int8x16", "ngrams_4_bits", "ngrams_8_bits"
  };

  private final AssetManager assets = InstrumentationRegistry.getInstrumentation().getContext().getAssets();

  /** One of each number format. */
  @Test
  public void classifiersRunInPlace() throws IOException, JSONException {
    for (String name : NAMES) {
      JSONObject record;
      try (Scanner scanner = new Scanner(assets.open(name + ".json"), "UTF-8")) {
        record = new JSONObject(scanner.useDelimiter("\\A").next());
      }
      JSONArray examples = record.getJSONArray("examples");
      assertTrue(name, examples.length() > 0);
      try (Model model = load(record.getString("model"))) {
        for (int index = 0; index < examples.length(); index++) {
          check(model, examples.getJSONObject(index), record.getDouble("tolerance"));
        }
      }
    }
  }

  /** Its weights are inside the native library. */
  @Test
  public void theBuiltInModelIdentifiesLanguages() {
    try (Model model = Model.loadLangid()) {
      assertEquals("fr", model.identifyLanguage("Bonjour tout le monde").get(0).label());
    }
  }

  private Model load(String name) throws IOException {
    try (AssetFileDescriptor asset = assets.openFd(name)) {
      return Model.load(asset.getParcelFileDescriptor().getFd(), asset.getStartOffset(), asset.getLength());
    }
  }

  private static void check(Model model, JSONObject example, double tolerance) throws JSONException {
    JSONArray expected = example.getJSONObject("answer").getJSONArray("labels");
    Options options = new Options().topK(expected.length());
    String text = example.getString("text");
    Labels labels = example.has("pair")
        ? model.classify(text, example.getString("pair"), options)
        : model.classify(text, options);
    Map<String, Double> scores = new HashMap<>();
    for (Label label : labels) {
      scores.put(label.label(), (double) label.score());
    }
    for (int index = 0; index < expected.length(); index++) {
      JSONObject label = expected.getJSONObject(index);
      assertEquals(text, label.getDouble("score"), scores.get(label.getString("label")), tolerance);
    }
  }
}
