#include <gtest/gtest.h>

#include <random>

#include "device/tokenize/tokenizer.h"
#include "tools/quantize/trim_vocabulary.h"

namespace textlite::quantize {
namespace {

constexpr std::string_view kLetters = "abcxyz";

std::vector<std::string> random_texts(std::string_view letters, int count) {
  std::mt19937 random(count);
  std::vector<std::string> texts(count);
  for (std::string& text : texts) {
    for (int i = 0; i < 30; ++i) text += random() % 6 == 0 ? ' ' : letters[random() % letters.size()];
  }
  return texts;
}

// Every string of up to four letters, then a mask token. The padding stands behind an unused id.
TokenizerSpec spec_of(SubwordModel model) {
  TokenizerSpec spec{.splitters = {{StepKind::SplitWhitespace}}, .model = model, .unknown_id = 0};
  spec.tokens = {"[UNK]", "[unused]", "[PAD]"};
  const int32_t first_letter = spec.tokens.size();
  for (const char letter : kLetters) spec.tokens.emplace_back(1, letter);
  for (int32_t stem = first_letter; spec.tokens[stem].size() < 4; ++stem) {
    for (int32_t letter = 0; letter < kLetters.size(); ++letter) {
      const int32_t merged = spec.tokens.size();
      if (model == SubwordModel::Bpe) spec.merges.push_back({stem, first_letter + letter, merged});
      spec.tokens.push_back(spec.tokens[stem] + kLetters[letter]);
    }
  }
  if (model == SubwordModel::WordPiece) {
    spec.continuation_prefix = "##";
    for (int32_t id = spec.tokens.size(); id-- > first_letter;) spec.tokens.push_back("##" + spec.tokens[id]);
  }
  spec.special_ids = {.unknown = 0, .pad = 2, .mask = static_cast<int32_t>(spec.tokens.size())};
  spec.added_tokens = {{.id = spec.special_ids.mask, .special = true}};
  spec.tokens.emplace_back("[MASK]");
  std::mt19937 random(1);
  while (spec.scores.size() < spec.tokens.size()) spec.scores.push_back(-1.0 - random() % 1000 / 100.0);
  return spec;
}

TEST(TrimTokenizer, CorpusKeepsItsTokensAndOtherTextIsStillSpelt) {
  for (const SubwordModel model :
       {SubwordModel::WordPiece, SubwordModel::Bpe, SubwordModel::Unigram, SubwordModel::SentencePieceBpe}) {
    SCOPED_TRACE(static_cast<int>(model));
    const TokenizerSpec spec = spec_of(model);
    const std::vector<std::string> corpus = random_texts("abz", 20);
    const TrimmedTokenizer trimmed = trim_tokenizer(spec, corpus);
    const Tokenizer before(serialize_tokenizer(spec));
    const Tokenizer after(serialize_tokenizer(trimmed.spec));
    ASSERT_EQ(after.vocabulary_size(), trimmed.old_ids.size());
    EXPECT_LT(after.vocabulary_size(), before.vocabulary_size() / 4);
    EXPECT_EQ(after.special_ids().pad, 2);
    EXPECT_EQ(after.encode("[MASK]").ids, std::vector{after.special_ids().mask});

    for (const std::string& text : corpus) {
      std::vector<int32_t> ids = after.encode(text).ids;
      for (int32_t& id : ids) id = trimmed.old_ids[id];
      EXPECT_EQ(ids, before.encode(text).ids) << text;
    }
    for (std::string text : random_texts(kLetters, 30)) {
      std::string spelt;
      for (const int32_t id : after.encode(text).ids) spelt += after.token(id);
      std::erase(spelt, '#');
      std::erase(text, ' ');
      EXPECT_EQ(spelt, text);
    }
  }
}

}  // namespace
}  // namespace textlite::quantize
