// Small generated models of both kinds, cut, damaged, misaligned and shared between threads.
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/language/identifier.h"
#include "device/base/error.h"
#include "device/base/mapped_file.h"

namespace textlite::android {
namespace {

constexpr std::string_view kText = "meet Ada Lovelace, in 1843";

Bytes made_annotator() { return map_file("tests/compatibility/files/android_annotator_pruned.model"); }
Bytes made_identifier() { return map_file("tests/compatibility/files/android_languages_int4.model"); }

std::vector<Span> spans_found(const Annotator& annotator) {
  std::vector<Span> spans;
  for (const AnnotatedSpan& entity : AnnotatorSession(annotator).annotate(kText))
    spans.push_back(entity.span);
  return spans;
}

const std::vector<Span> kNameAndYear = {{5, 17}, {22, 26}};

std::vector<float> logits_of(const LangIdModel& model, std::string_view text = kText) {
  LangIdModel::Scratch scratch;
  const std::span<const float> logits = model.logits(text, scratch);
  return {logits.begin(), logits.end()};
}

Bytes one_byte_off(const Bytes& file) {
  return Bytes::copy(" " + std::string(file.text())).slice(1, file.size());
}

TEST(GeneratedModels, LoadFromAnyAddress) {
  EXPECT_EQ(spans_found(Annotator(one_byte_off(made_annotator()))), kNameAndYear);
  EXPECT_EQ(logits_of(LangIdModel(one_byte_off(made_identifier()))),
            logits_of(LangIdModel(made_identifier())));
}

TEST(GeneratedModels, ThreadsShareOneModel) {
  const Annotator annotator(made_annotator());
  const LangIdModel identifier(made_identifier());
  const std::vector<float> alone = logits_of(identifier);
  const auto ask = [&] {
    for (int round = 0; round < 20; ++round) {
      EXPECT_EQ(spans_found(annotator), kNameAndYear);
      EXPECT_EQ(logits_of(identifier), alone);
    }
  };
  std::thread other(ask);
  ask();
  other.join();
}

TEST(GeneratedModels, BadSpansAndBytesFindNothing) {
  const Annotator annotator(made_annotator());
  AnnotatorSession session(annotator);
  for (const Span span : {Span{-1, 3}, {3, 3}, {5, 2}, {0, 1000}, {INT32_MIN, INT32_MAX}}) {
    EXPECT_EQ(session.select(kText, span), span);
    EXPECT_FALSE(session.classify(kText, span));
  }
  EXPECT_TRUE(session.annotate(std::string(kText) + "\xFF").empty());
  // For the language identifier a stray continuation byte separates words, and a cut character ends the text.
  const LangIdModel identifier(made_identifier());
  EXPECT_EQ(logits_of(identifier, "one\x80two\xE6"), logits_of(identifier, "one two"));
}

TEST(GeneratedModels, EveryCutIsRefused) {
  const auto expect_refusals = [](const Bytes& whole, auto load) {
    // The last bytes of a FlatBuffer may be padding.
    for (size_t size = 0; size + 16 < whole.size(); size += 3) {
      EXPECT_THROW(load(Bytes::copy(whole.text().substr(0, size))), Error) << size;
    }
  };
  expect_refusals(made_annotator(), [](const Bytes& file) { const Annotator annotator(file); });
  expect_refusals(made_identifier(), [](const Bytes& file) { const LangIdModel identifier(file); });
}

TEST(GeneratedModels, DamageIsRefusedOrHarmless) {
  constexpr int kRounds = 1000;
  std::mt19937 random(7);
  const Bytes whole = made_annotator();
  int refused = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::string bytes(whole.text());
    for (int count = 0; count <= round % 4; ++count) bytes[random() % bytes.size()] ^= 1 << random() % 8;
    try {
      for (const Span span : spans_found(Annotator(Bytes::copy(bytes))))
        EXPECT_TRUE(Text(kText).whole().contains(span));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, kRounds / 10);
  EXPECT_LT(refused, kRounds);
}

}  // namespace
}  // namespace textlite::android
