#include "device/tokenize/tokenizer.h"

#include <gtest/gtest.h>
#include <tokenizer_generated.h>

#include <map>
#include <random>
#include <thread>

#include "device/base/error.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "device/tokenize/sentencepiece_model.h"
#include "device/tokenize/trie.h"

namespace textlite {
namespace {

using Ids = std::vector<int32_t>;
constexpr std::string_view kOddText = " ab abc[SEP]b, Ábç 中😀 d.e\xFF\x01 \"a.\" ";

TokenizerSpec small_wordpiece() {
  TokenizerSpec spec;
  spec.tokens = {"[UNK]", "[CLS]", "[SEP]", "a", "b", "c", "d", "e", "##b", "##c", "ab"};
  spec.added_tokens = {{.id = 2, .special = true}};
  spec.normalizers = {
      {StepKind::CleanText}, {StepKind::Nfd}, {StepKind::DropNonspacingMarks}, {StepKind::Lowercase}};
  spec.splitters = {{StepKind::SplitBert}};
  spec.continuation_prefix = "##";
  spec.unknown_id = spec.special_ids.unknown = 0;
  spec.pair_template = spec.single_template = {{1}, {TemplateItem::kFirstText}, {2}};
  spec.pair_template.insert(spec.pair_template.end(), {{TemplateItem::kSecondText, 1}, {2, 1}});
  return spec;
}

TokenizerSpec small_bpe() {
  TokenizerSpec spec;
  spec.model = SubwordModel::Bpe;
  spec.tokens = {"a", "b", "Ġ", "ab", "Ġab", "Ã", "©", "Ã©"};
  spec.merges = {{0, 1, 3}, {2, 3, 4}, {5, 6, 7}};
  spec.splitters = {{StepKind::SplitGpt2}, {StepKind::SpellBytes}};
  spec.offset_trim = OffsetTrim::Spaces;
  return spec;
}

tokenize::SentencePieceModel small_sentencepiece(tokenize::SentencePieceModel::Algorithm algorithm) {
  using Type = tokenize::SentencePieceModel::PieceType;
  tokenize::SentencePieceModel model{.algorithm = algorithm};
  model.pieces = {{"<unk>", 0, Type::Unknown},
                  {"<s>", 0, Type::Control},
                  {"</s>", 0, Type::Control},
                  {"<pad>", 0, Type::Control},
                  {"▁", -1},
                  {"a", -2},
                  {"b", -2},
                  {"▁a", -2},
                  {",", 0, Type::UserDefined}};
  const std::vector<uint32_t> units = tokenize::build_trie({{"Á", 0}});
  const uint32_t size = units.size() * sizeof(uint32_t);
  model.character_map.assign(reinterpret_cast<const char*>(&size), sizeof size);
  model.character_map.append(reinterpret_cast<const char*>(units.data()), size).append("a", 2);
  return model;
}

std::vector<TokenizerSpec> one_of_each() {
  using Algorithm = tokenize::SentencePieceModel::Algorithm;
  TokenizerSpec moses = small_bpe();
  moses.normalizers = {{StepKind::MosesPunctuation, "fr"}, {StepKind::ReplacePattern, " +", " "}};
  moses.splitters = {{StepKind::SplitMoses, "fr", std::string("d\0", 2)}};
  return {small_wordpiece(), small_bpe(), moses,
          describe_sentencepiece(small_sentencepiece(Algorithm::Unigram)),
          describe_sentencepiece(small_sentencepiece(Algorithm::Bpe))};
}

std::string damaged(std::string_view whole, std::mt19937& random) {
  std::string bytes(whole);
  // Most of a small tokenizer is its trie, so half of the changes aim at its start.
  for (int change = random() % 3; change >= 0; --change) {
    const size_t reach = random() % 2 == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 600);
    bytes[random() % reach] = random() % 2 == 0 ? random() : random() % 16;
  }
  if (random() % 16 == 0) bytes.resize(random() % bytes.size());
  return bytes;
}

// The number in one field of a table.
uint8_t* field_of(const void* table, flatbuffers::voffset_t field) {
  return const_cast<uint8_t*>(static_cast<const flatbuffers::Table*>(table)->GetAddressOf(field));
}

std::vector<Ids> ids_of(const std::vector<Encoding>& windows) {
  std::vector<Ids> ids;
  ids.reserve(windows.size());
  for (const Encoding& window : windows) ids.push_back(window.ids);
  return ids;
}

TEST(Trie, FindsWhatAMapFinds) {
  std::mt19937 random(1);
  const auto random_key = [&] {
    std::string key(1 + random() % 5, '\0');
    for (char& byte : key) byte = random() % 2 == 0 ? random() % 3 : random() % 250;
    return key;
  };
  std::map<std::string, int32_t> entries;
  while (entries.size() < 5000) entries.emplace(random_key(), entries.size());
  std::vector<tokenize::TrieKey> keys;
  keys.reserve(entries.size());
  for (const auto& [key, value] : entries) keys.push_back({key, value});
  const std::vector<uint32_t> units = tokenize::build_trie(keys);
  const tokenize::Trie trie(units, entries.size());
  for (const auto& [key, value] : entries) ASSERT_EQ(trie.find(key), value);
  for (int i = 0; i < 5000; ++i) {
    const std::string key = random_key();
    ASSERT_EQ(trie.find(key) >= 0, entries.contains(key));
  }
}

TEST(Tokenizer, WindowsOverlapByTheStride) {
  const Tokenizer tokenizer(serialize_tokenizer(small_wordpiece()));
  EXPECT_EQ(ids_of(tokenizer.encode_windows("a b c d e a", 5, 1)),
            (std::vector<Ids>{{1, 3, 4, 5, 2}, {1, 5, 6, 7, 2}, {1, 7, 3, 2}}));
  EXPECT_EQ(ids_of(tokenizer.encode_windows("", 5, 4)), (std::vector<Ids>{{1, 2}}));
  EXPECT_THROW(tokenizer.encode_windows("a b c d", 5, 3), Error);

  const std::vector<Encoding> windows = tokenizer.encode_pair_windows("e", "a abc d", 7, 1);
  ASSERT_EQ(ids_of(windows), (std::vector<Ids>{{1, 7, 2, 3, 10, 9, 2}, {1, 7, 2, 9, 6, 2}}));
  EXPECT_EQ(windows[1].sequence_ids, (Ids{-1, 0, -1, 1, 1, -1}));
  EXPECT_EQ(windows[1].word_ids, (Ids{-1, 0, -1, 1, 2, -1}));
  EXPECT_EQ(windows[1].offsets[3], (TextSpan{4, 5}));
  EXPECT_THROW(tokenizer.encode_pair_windows("a b c d", "a", 7, 0), Error);
}

TEST(Tokenizer, DecodesOneToken) {
  const Tokenizer bytes(serialize_tokenizer(small_bpe()));
  EXPECT_EQ(bytes.decode(4), " ab");
  EXPECT_EQ(bytes.decode(7), "é");
  EXPECT_EQ(bytes.decode(5), "\uFFFD");
  EXPECT_EQ(bytes.decode(99), "");
  EXPECT_EQ(Tokenizer(serialize_tokenizer(one_of_each()[3])).decode(7), "a");
}

TEST(Tokenizer, ThreadsShareOne) {
  std::string text;
  for (int i = 0; i < 50; ++i) text += kOddText;
  const Bytes serialized = serialize_tokenizer(small_wordpiece());
  const Tokenizer shared(serialized);
  Ids other;
  std::thread thread([&] { other = shared.encode(text).ids; });
  EXPECT_EQ(shared.encode(text).ids, Tokenizer(serialized).encode(text).ids);
  thread.join();
  EXPECT_EQ(other, shared.encode(text).ids);
}

TEST(StoredTokenizer, ParsesBackToTheSameBytes) {
  for (const TokenizerSpec& spec : one_of_each()) {
    const Bytes serialized = serialize_tokenizer(spec);
    EXPECT_EQ(serialize_tokenizer(parse_tokenizer(serialized)).text(), serialized.text());
  }
}

TEST(StoredTokenizer, IndexOfAnotherVersionIsRebuilt) {
  for (const TokenizerSpec& spec : one_of_each()) {
    const Bytes serialized = serialize_tokenizer(spec);
    std::string bytes(serialized.text());
    const auto* index = stored_tokenizer::GetTokenizer(bytes.data())->index();
    *field_of(index, stored_tokenizer::Index::VT_VERSION) = 99;
    std::fill_n(const_cast<uint32_t*>(index->trie()->data()), index->trie()->size(), 0);
    EXPECT_EQ(Tokenizer(Bytes::copy(bytes)).encode(kOddText).ids, Tokenizer(serialized).encode(kOddText).ids);
  }
}

TEST(StoredTokenizer, NewerFormatAsksForANewerTextlite) {
  std::string bytes(serialize_tokenizer(small_bpe()).text());
  *field_of(stored_tokenizer::GetTokenizer(bytes.data()), stored_tokenizer::Tokenizer::VT_VERSION) = 2;
  try {
    const Tokenizer tokenizer(Bytes::copy(bytes));
    FAIL();
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find("newer textlite"), std::string_view::npos);
  }
}

TEST(StoredTokenizer, StepsThatMultiplyATextAreStopped) {
  TokenizerSpec spec = small_bpe();
  spec.splitters.clear();
  for (int i = 0; i < 30; ++i) {
    spec.splitters.insert(spec.splitters.end(),
                          {{StepKind::Replace, "a", "a a a a"}, {StepKind::SplitWhitespace}});
  }
  EXPECT_THROW(Tokenizer(serialize_tokenizer(spec)).encode("a"), Error);
  spec.splitters.back() = {StepKind::Replace, "a", ""};
  EXPECT_THROW(Tokenizer(serialize_tokenizer(spec)).encode("a"), Error);
}

TEST(StoredTokenizer, DamageGivesAnErrorOrIdsInRange) {
  std::mt19937 random(2);
  int loaded = 0;
  for (const TokenizerSpec& spec : one_of_each()) {
    const Bytes whole = serialize_tokenizer(spec);
    for (int round = 0; round < 700; ++round) {
      try {
        const Bytes bytes = Bytes::copy(damaged(whole.text(), random));
        const Tokenizer tokenizer(bytes);
        const Encoding encoding = tokenizer.encode_pair(kOddText, kOddText);
        for (size_t i = 0; i < encoding.size(); ++i) {
          ASSERT_TRUE(encoding.ids[i] >= 0 && encoding.ids[i] < tokenizer.vocabulary_size());
          ASSERT_TRUE(encoding.offsets[i].begin <= encoding.offsets[i].end &&
                      encoding.offsets[i].end <= kOddText.size());
          tokenizer.decode(encoding.ids[i]);
          tokenizer.continues_word(encoding, i, kOddText);
        }
        parse_tokenizer(bytes);
        ++loaded;
      } catch (const Error&) {
      }
    }
  }
  EXPECT_GT(loaded, 300);
}

TEST(SentencePieceFile, DamageGivesAnErrorOrIdsInRange) {
  std::mt19937 random(3);
  int loaded = 0;
  for (const auto algorithm :
       {tokenize::SentencePieceModel::Algorithm::Unigram, tokenize::SentencePieceModel::Algorithm::Bpe}) {
    const std::string whole = serialize_sentencepiece(small_sentencepiece(algorithm));
    for (int round = 0; round < 700; ++round) {
      try {
        const auto tokenizer = MediaPipeTokenizer::sentencepiece(Bytes::copy(damaged(whole, random)));
        for (const int32_t id : tokenizer.encode_bert(kOddText, 12).ids)
          ASSERT_TRUE(id >= 0 && id < tokenizer.vocabulary_size());
        ++loaded;
      } catch (const Error&) {
      }
    }
  }
  EXPECT_GT(loaded, 300);
}

TEST(SentencePieceFile, SingleInputIsFramedPaddedAndNeverCut) {
  const std::string file =
      serialize_sentencepiece(small_sentencepiece(tokenize::SentencePieceModel::Algorithm::Unigram));
  const auto tokenizer = MediaPipeTokenizer::sentencepiece(Bytes::copy(file));
  EXPECT_EQ(tokenizer.encode_single_input("Áb", 6).ids, (Ids{1, 7, 6, 2, 3, 3}));
  EXPECT_THROW(tokenizer.encode_single_input("Áb", 3), Error);
}

}  // namespace
}  // namespace textlite
