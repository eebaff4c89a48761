#include "android/runtime/annotator/annotator.h"

#include <fmt/core.h>

#include <random>
#include <thread>

#include "android/runtime/annotator/chunker.h"
#include "android/runtime/annotator/classifier.h"
#include "android/runtime/real_files.h"
#include "device/base/error.h"

namespace textlite::android {
namespace {

constexpr const char* kEnglish = "android15/textclassifier.en.model";
constexpr const char* kBusyText =
    "Call (800) 123-456 or go to 350 Third Street, Cambridge tomorrow at 7 for 15% off $20.";

class RealModelsAnnotation : public RealFiles {
 protected:
  enum Column { kModel, kMode, kQuestion, kSpan, kExpected, kText };

  static DateContext dates() { return {"en", "UTC", 1'560'000'000'000}; }

  static Span span_of(const std::string& cell) {
    return {std::stoi(split(cell, ',')[0]), std::stoi(split(cell, ',')[1])};
  }

  /// "label,priority" or, for each of a date's readings, "label,priority,time".
  static bool entity_matches(const AnnotatedSpan& entity, const std::string& expected) {
    const Cells readings = split(expected, '|');
    if (readings.size() != std::max<size_t>(entity.times.size(), 1)) return false;
    for (size_t index = 0; index < readings.size(); ++index) {
      const Cells parts = split(readings[index], ',');
      if (parts.size() != (entity.times.empty() ? 2 : 3) || parts[0] != entity.label) return false;
      if (std::abs(std::stof(parts[1]) - entity.priority) > 0.005) return false;
      if (!entity.times.empty() && std::stoll(parts[2]) != entity.times[index]) return false;
    }
    return true;
  }

  static bool row_matches(AnnotatorSession& session, const Cells& row) {
    const std::string& expected = row[kExpected];
    if (row[kQuestion] == "select")
      return session.select(row[kText], span_of(row[kSpan])) == span_of(expected);
    if (row[kQuestion] == "classify") {
      const std::optional<AnnotatedSpan> entity = session.classify(row[kText], span_of(row[kSpan]));
      return entity ? entity_matches(*entity, expected) : expected == "-";
    }
    return std::ranges::equal(
        session.annotate(row[kText]), expected == "-" ? Cells() : split(expected, ';'),
        [](const AnnotatedSpan& entity, const std::string& item) {
          const std::string span = fmt::format("{},{},", entity.span.start, entity.span.end);
          return item.starts_with(span) && entity_matches(entity, item.substr(span.size()));
        });
  }

  /// The lines of annotator_expected.tsv where the answer is another.
  static std::vector<size_t> differing_lines(const std::string& model, const std::string& mode,
                                             size_t count) {
    const Annotator annotator(file(model), mode == "full" ? UseRules::Yes : UseRules::No);
    AnnotatorSession session(annotator, dates());
    const std::vector<Cells> rows = rows_of("annotator_expected.tsv");
    std::vector<size_t> lines;
    size_t seen = 0;
    for (size_t index = 0; index < rows.size(); ++index) {
      if (rows[index][kModel] != model || rows[index][kMode] != mode) continue;
      ++seen;
      if (!row_matches(session, rows[index])) lines.push_back(index + 2);
    }
    EXPECT_EQ(seen, count);
    return lines;
  }

  static std::vector<float> floats_of(const std::string& cell) {
    std::vector<float> values;
    for (const std::string& number : split(cell, ' ')) values.push_back(std::stof(number));
    return values;
  }
};

using Lines = std::vector<size_t>;

TEST_F(RealModelsAnnotation, FeaturesMatchBitForBit) {
  const std::vector<Cells> rows = rows_of("annotator_features.tsv");
  ASSERT_EQ(rows.size(), 15);
  for (const Cells& row : rows) {
    SCOPED_TRACE(row[0] + " " + row[1]);
    const Annotator annotator(file(row[0]), UseRules::No);
    const SpanNetwork& network = annotator.classifier()->network();
    const Text text(row[5]);
    const Span span = span_of(row[1]);
    const std::vector<Span> tokens =
        annotator.classifier()->tokens_around(network.features().tokenizer().tokenize(text), span);
    TokenVectors vectors(network.features(), text);
    std::vector<float> input;
    network.features().append_span(vectors.of(tokens), tokens_inside(tokens, span), input);
    EXPECT_EQ(input, floats_of(row[4]));

    ThreadPool this_thread;
    Executor executor(network.plan(), this_thread);
    const std::span<const float> logits = network.run(input, executor);
    const std::vector<float> expected = floats_of(row[3]);
    ASSERT_EQ(logits.size(), expected.size());
    for (size_t label = 0; label < logits.size(); ++label) EXPECT_NEAR(logits[label], expected[label], 1e-4);
  }
}

TEST_F(RealModelsAnnotation, Android15NetworksMatch) {
  EXPECT_EQ(differing_lines(kEnglish, "net", 418), Lines());
}

TEST_F(RealModelsAnnotation, ThreeBitNetworksMatch) {
  EXPECT_EQ(differing_lines("synthetic/annotator_3bit.model", "net", 139), Lines());
}

TEST_F(RealModelsAnnotation, Android15RulesMatch) {
  EXPECT_EQ(differing_lines(kEnglish, "full", 418), Lines());
  EXPECT_EQ(differing_lines("android15/textclassifier.universal.model", "full", 117), Lines());
}

// Android 10 left brackets on annotations, and its selection could be smaller than the click.
TEST_F(RealModelsAnnotation, Android10FilesDifferOnlyWhereAndroid15Does) {
  EXPECT_EQ(differing_lines("android10/textclassifier.en.model", "net", 418), (Lines{50, 375, 406}));
  EXPECT_EQ(differing_lines("android10/textclassifier.en.model", "full", 418), (Lines{468, 793, 824}));
  EXPECT_EQ(differing_lines("android10/textclassifier.universal.model", "full", 117), Lines{1916});
}

TEST_F(RealModelsAnnotation, BadSpansAndBytesGetAndroidsAnswers) {
  const Annotator annotator(file(kEnglish), UseRules::No);
  AnnotatorSession session(annotator);
  for (const Span span : {Span{-1, 3}, {3, 3}, {5, 2}, {0, 1000}, {INT32_MIN, INT32_MAX}}) {
    EXPECT_EQ(session.select(kBusyText, span), span);
    EXPECT_FALSE(session.classify(kBusyText, span));
  }
  const std::string broken = std::string(kBusyText) + "\xFF";
  EXPECT_FALSE(session.annotate(kBusyText).empty());
  EXPECT_TRUE(session.annotate(broken).empty());
  EXPECT_FALSE(session.classify(broken, {5, 18}));
  EXPECT_EQ(session.select(broken, {6, 7}), (Span{6, 7}));
}

TEST_F(RealModelsAnnotation, ThreadsShareOneModel) {
  const Annotator annotator(file(kEnglish));
  const std::vector<Cells> rows = rows_of("annotator_expected.tsv");
  const auto check_all = [&] {
    AnnotatorSession session(annotator, dates());
    for (const Cells& row : rows) {
      if (row[kModel] != kEnglish || row[kMode] != "full" || row[kQuestion] != "annotate") continue;
      EXPECT_TRUE(row_matches(session, row)) << row[kText];
    }
  };
  std::thread other(check_all);
  check_all();
  other.join();
}

TEST_F(RealModelsAnnotation, EveryCutIsRefused) {
  const Bytes whole = file(kEnglish);
  for (size_t size = 0; size + 8 < whole.size(); size += size + 5000 < whole.size() ? 4999 : 61) {
    EXPECT_THROW(Annotator(Bytes::copy(whole.text().substr(0, size))), Error) << size;
  }
}

TEST_F(RealModelsAnnotation, DamageIsRefusedOrHarmless) {
  std::mt19937 random(7);
  for (const auto& [name, rounds] : {std::pair(kEnglish, 30), {"synthetic/annotator_3bit.model", 600}}) {
    const Bytes whole = file(name);
    // Most bytes are weights, which no check can judge. Tables and sizes lie among zeros.
    std::vector<size_t> targets;
    for (size_t byte = 0; byte + 4 <= whole.size(); byte += 4) {
      if (whole.data()[byte + 1] == 0 && whole.data()[byte + 3] == 0) targets.push_back(byte);
    }
    int refused = 0;
    for (int round = 0; round < rounds; ++round) {
      std::string bytes(whole.text());
      for (int count = 0; count <= round % 4; ++count) {
        bytes[targets[random() % targets.size()] + random() % 4] ^= 1 << random() % 8;
      }
      try {
        const Annotator annotator(Bytes::copy(bytes));
        AnnotatorSession session(annotator, dates());
        const Span whole_text = Text(kBusyText).whole();
        for (const AnnotatedSpan& entity : session.annotate(kBusyText))
          EXPECT_TRUE(whole_text.contains(entity.span));
        EXPECT_TRUE(session.select(kBusyText, {33, 34}).contains({33, 34}));
        session.classify(kBusyText, {5, 18});
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, rounds / 10);
    EXPECT_LT(refused, rounds);
  }
}

}  // namespace
}  // namespace textlite::android
