#include "tools/languages/trainer.h"

#include <algorithm>
#include <functional>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/langid/language_identifier.h"
#include "device/tasks/manifest.h"
#include "tools/languages/weighing.h"
#include "tools/mediapipe/task_metadata.h"
#include "tools/write/graph_builder.h"

namespace textlite::languages {
namespace {

/// Below this score, the best language is more a guess than an answer.
constexpr float kLanguageThreshold = 0.1F;
constexpr size_t kRowsForOneHeldOut = 50;

struct TablesPlan {
  NetworkPlan network;
  int64_t lexicon_buckets = 0;
};

/// Shares the bytes that are left between n-grams and whole words, up to as many as the vocabulary can use.
TablesPlan plan_tables(const TrainingWords& vocabulary, const train::Corpus& corpus,
                       const train::SizeLimits& limits, const WordTables& tables) {
  constexpr int64_t kGraphBytes = 28'000;
  constexpr int64_t kBytesForWideRows = 300'000;
  constexpr int32_t kUsualBlock = 4;
  constexpr int64_t kFewestEpochs = 16;
  constexpr int64_t kFewestShowings = 150'000;
  constexpr double kLexiconShare = 0.42;
  const bool is_wide = limits.max_bytes >= kBytesForWideRows;
  const int32_t width = is_wide ? 32 : 16;
  const int32_t block = limits.block.value_or(kUsualBlock);
  int64_t left =
      limits.max_bytes - kGraphBytes - 1024 * block - std::ssize(vocabulary.classes) * (width + 2) * 4;
  for (const langid::WordTablePart& part : langid::word_table_parts())
    left -= std::ssize((tables.*part.member).data.view());
  for (const std::string& name : corpus.names) left -= std::ssize(name) + 1;
  const int64_t least = (tables.code_scripts.shape[0] + 256) * width / block;
  if (left < 2 * least) {
    fail(ErrorCode::BadInput, "these languages need about {} kB; raise --max-size",
         (limits.max_bytes - left + 2 * least) / 1000 * 5 / 4);
  }
  const auto words = std::max<int64_t>(static_cast<int64_t>(vocabulary.words()), 1);
  const int64_t buckets = std::clamp<int64_t>(
      static_cast<int64_t>(kLexiconShare * static_cast<double>(left)) / kLexiconBucketBytes, 1,
      words / 4 + 1);
  const int64_t rows = std::min((left - buckets * kLexiconBucketBytes) / (width / block),
                                tables.code_scripts.shape[0] + 4 * words);
  const auto epochs = static_cast<int32_t>(std::clamp<int64_t>(kFewestShowings / words, kFewestEpochs, 100));
  return {{width, block, rows, epochs}, buckets};
}

ModelFile identifier_file(const WordTables& tables, const std::vector<int32_t>& space_codes,
                          const std::vector<std::string>& labels) {
  ModelFile file = model_of(word_graph_of(tables, space_codes, static_cast<int32_t>(labels.size())));
  mediapipe::attach({.input = mediapipe::StringInput(),
                     .labels = {{.labels = labels}},
                     .score_threshold = kLanguageThreshold,
                     .name = "Language identifier"},
                    file);
  write_manifest({.task = Task::TextClassification, .scores_in_graph = true, .composes_text = true}, file);
  return file;
}

/// The words as the graph sees them: with their clutter, and with a space for every mark.
template <typename TakesSign>
void read_as_graph(std::string_view text, TakesSign takes_sign, langid::TextWords& words) {
  const ngrams::NGramHash hash(langid::LetterCodes::hash_options());
  std::vector<uint32_t> scratch(hash.scratch_bytes(text) / sizeof(uint32_t) + 1);
  const std::string_view tokens = hash.split(text, scratch.data()).text();
  words = {};
  bool is_open = false;
  for (size_t at = 0; at < tokens.size();) {
    char32_t letter = utf8::next(tokens, at);
    const bool is_sign = letter == U' ' && is_open && takes_sign(words.letters.back());
    if (is_sign) letter = kAnyVowelSign;
    const bool was_open = std::exchange(is_open, is_sign || langid::is_in_word(letter));
    if (!is_open) continue;
    if (!was_open) words.list.push_back({.first = static_cast<uint32_t>(words.letters.size())});
    ++words.list.back().count;
    words.letters += letter;
  }
}

train::ScoredRows score_rows(const train::Corpus& corpus, train::Rows rows, const WordTables& tables,
                             const std::function<void(std::string_view, langid::TextWords&)>& read) {
  const size_t labels = corpus.names.size();
  std::vector<float> scores(rows.size() * labels);
  langid::WordModel model(tables);
  langid::TextWords words;
  langid::WordTally tally;
  for (size_t i = 0; i < rows.size(); ++i) {
    read(corpus.texts[rows[i]], words);
    model.add_up(words, words.list, tally);
    model.score(tally, model.priors(), std::span(scores).subspan(i * labels, labels));
  }
  return {std::move(rows), std::move(scores)};
}

}  // namespace

train::Trained train_identifier(train::Corpus& corpus, const IdentifierSources& sources,
                                const train::SizeLimits& limits, ThreadPool& threads, uint64_t seed,
                                Reporter& reporter) {
  const Stopwatch stopwatch;
  // So few rows are held out that a second fit with them would gain nothing.
  train::Rows training;
  train::Rows held_out;
  std::vector<size_t> seen(corpus.names.size());
  for (const uint32_t row : corpus.all_rows())
    (++seen[corpus.labels[row][0]] % kRowsForOneHeldOut == 0 ? held_out : training).push_back(row);

  std::vector<WordList> lists;
  if (!sources.word_lists.empty()) lists = read_word_lists(sources.word_lists, corpus.names);
  const auto undetermined =
      static_cast<int32_t>(std::ranges::find(corpus.names, langid::kUndetermined) - corpus.names.begin());
  if (undetermined == corpus.label_count()) corpus.names.emplace_back(langid::kUndetermined);
  std::vector<float> sizes;
  if (!sources.priors.empty()) sizes = read_language_sizes(sources.priors, corpus.names);

  train::Random random(seed);
  const TrainingWords vocabulary = build_vocabulary({corpus, training, lists, sizes, undetermined}, random);
  WordTables tables;
  fill_class_tables(vocabulary, tables);
  fill_letter_tables(vocabulary, limits.max_bytes, tables);
  const langid::LetterCodes letters(tables);
  const auto codes =
      io::transformed(vocabulary.letters, [&](char32_t letter) { return letters.code_of(letter); });
  const TablesPlan plan = plan_tables(vocabulary, corpus, limits, tables);
  fill_network_tables(vocabulary, codes, plan.network, random, threads, reporter, tables);
  fill_lexicon_tables(vocabulary, codes, plan.lexicon_buckets, reporter, tables);
  if (!lists.empty()) make_up_for_lacking_lists(vocabulary, tables);
  calibrate(corpus, held_out, random, tables);

  const auto read = [](std::string_view text, langid::TextWords& words) {
    words.read(text, langid::kMostCharacters);
  };
  const std::vector<int32_t> space_codes = codes_of_spaces(vocabulary, tables);
  const auto takes_sign = [&](char32_t letter) {
    return space_codes[tables.code_scripts.data.view()[letters.code_of(letter)]] != 0;
  };
  const auto read_in_mediapipe = [&](std::string_view text, langid::TextWords& words) {
    read_as_graph(text, takes_sign, words);
  };
  return {
      .model = identifier_file(tables, space_codes, corpus.names),
      .report = train::make_report(corpus, score_rows(corpus, held_out, tables, read)),
      .settings = train::Hyperparameters{.ngrams = {1, langid::kLongestNGram},
                                         .fit = {.width = plan.network.width, .epochs = plan.network.epochs},
                                         .block = plan.network.block},
      .fit_seconds = stopwatch.seconds(),
      .expected = score_rows(corpus, train::rows_to_check(corpus), tables, read_in_mediapipe)};
}

}  // namespace textlite::languages
