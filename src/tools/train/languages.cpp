// Training a language identifier.

#include <algorithm>
#include <cmath>
#include <span>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/ngrams/ngram_hash.h"
#include "device/tokenize/unicode.h"
#include "tools/mediapipe/keras.h"
#include "tools/train/trainers.h"

namespace textlite::train {
namespace {

constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kDigits = "0123456789";
constexpr char32_t kBlockSize = 128;
constexpr char32_t kFirstUnspaced = 0x2E80;

void append_drawn(std::string_view characters, size_t count, Random& random, std::string& text) {
  for (size_t i = 0; i < count; ++i) text += characters[random.below(characters.size())];
}

std::string_view one_of(std::initializer_list<std::string_view> choices, Random& random) {
  return choices.begin()[random.below(choices.size())];
}

void append_address(Random& random, std::string& text) {
  text.append(one_of({"https://", "https://www.", "http://", "http://www.", "www."}, random));
  if (random.chance(0.3F)) {
    text.append("example");
  } else {
    append_drawn(kAlphabet, 2 + random.below(6), random, text);
  }
  text.append(one_of({".com", ".com", ".org", ".net", ".io"}, random));
  text.append(one_of({"", "", "/", "/index.html", "/watch?v=", "/?id="}, random));
  if (text.back() == '/' || text.back() == '=')
    append_drawn("abcdefghijklmnopqrstuvwxyz0123456789", random.below(10), random, text);
}

void append_keyboard_run(size_t count, Random& random, std::string& text) {
  const std::string_view keys = one_of({"qwertyuiop", "asdfghjkl", "zxcvbnm"}, random);
  if (random.chance(0.5F)) return append_drawn(keys, count, random, text);
  text.append(keys.substr(random.below(2), 4 + random.below(keys.size())));
}

void add_clutter(Random& random, std::string& text) {
  const float draw = random.fraction();
  if (draw < 0.02F) text = mediapipe::with_capitals(text, SIZE_MAX);
  if (draw < 0.92F) return;
  std::string clutter;
  if (draw < 0.935F) {
    append_address(random, clutter);
  } else {
    append_drawn(kDigits, 1 + random.below(10), random, clutter);
  }
  text = random.chance(0.5F) ? clutter + ' ' + text : text + ' ' + clutter;
}

/// Cuts a corpus of sentences into what a language identifier meets: a word or a few, from any subject, in
/// capitals or beside numbers and addresses. It also makes up texts that have no language.
class Snippets {
 public:
  /// Rows that join the corpus later are unknown to it.
  explicit Snippets(const Corpus& corpus) : corpus_(corpus) {
    for (const std::string& text : corpus.texts) {
      first_pieces_.push_back(pieces_.size());
      cut_pieces(text);
    }
    first_pieces_.push_back(pieces_.size());
    weigh_pieces();
    find_foreign_letters();
  }

  void write_snippet(uint32_t row, Random& random, std::string& text) const {
    constexpr float kMeanExtraWords = 1.5F;
    constexpr float kWholeSentences = 0.25F;
    const std::string_view whole = corpus_.texts[row];
    const std::span pieces(&pieces_[first_pieces_[row]], first_pieces_[row + 1] - first_pieces_[row]);
    const size_t few = 1 + static_cast<size_t>(-std::log(1 - random.fraction()) * kMeanExtraWords);
    // Over a whole sentence, slight leanings of the words that two languages share must not add up.
    const size_t count = random.chance(kWholeSentences) ? pieces.size() : std::min(few, pieces.size());
    const auto draw = [&] {
      return std::min<size_t>(std::ranges::lower_bound(pieces, random.fraction() * pieces.back().chances, {},
                                                       &WordSpan::chances) -
                                  pieces.begin(),
                              pieces.size() - 1);
    };
    const auto stretch = [&](size_t first, size_t last) {
      return whole.substr(pieces[first].start, pieces[last].end - pieces[first].start);
    };
    text.clear();
    if (random.chance(0.5F)) {
      const size_t first = std::min(draw(), pieces.size() - count);
      text = stretch(first, first + count - 1);
    } else {
      for (size_t i = 0; i < count; ++i) {
        const size_t piece = draw();
        text.append(i > 0 ? " " : "").append(stretch(piece, piece));
      }
    }
    add_clutter(random, text);
  }

  void write_noise(Random& random, std::string& text) const {
    text.clear();
    const size_t kind = random.below(foreign_alphabets_.empty() ? 8 : 12);
    const size_t alphabet = random.below(foreign_alphabets_.size());
    for (size_t words = 1 + random.below(3); words > 0; --words) {
      const size_t length = 5 + random.below(8);
      if (kind == 0) append_drawn(kDigits, random.below(16), random, text);
      if (kind == 1) append_drawn("0123456789abcdef", 2 * length, random, text);
      if (kind == 2) append_address(random, text);
      if (kind == 3) text.append(length, kAlphabet[random.below(kAlphabet.size())]);
      if (kind == 4 || kind == 5) append_keyboard_run(length, random, text);
      if (kind == 6 || kind == 7) append_drawn(kAlphabet, length, random, text);
      for (size_t i = 0; kind > 7 && i < length - 3; ++i) {
        utf8::append(text, foreign_alphabets_[alphabet][random.below(foreign_alphabets_[alphabet].size())]);
      }
      if (words > 1) text += ' ';
    }
  }

 private:
  struct WordSpan {
    uint32_t start;
    uint32_t end;
    /// The running total, within the row, of the pieces' chances to be drawn.
    float chances;
  };

  /// Words, or where a script has no spaces, runs about as long as one.
  void cut_pieces(std::string_view text) {
    constexpr int kLongestWord = 24;
    constexpr int kLettersInSyllable = 5;
    size_t start = 0;
    int length = 0;
    bool has_letter = false;
    const size_t earlier_pieces = pieces_.size();
    for (size_t at = 0; at < text.size();) {
      const size_t before = at;
      const char32_t character = utf8::next(text, at);
      const bool is_space = character <= ' ';
      has_letter |= ngrams::ngram_lower_letter(character) != 0;
      length += character >= kFirstUnspaced ? kLettersInSyllable : 1;
      if (!is_space && length < kLongestWord && at < text.size()) continue;
      if (has_letter)
        pieces_.push_back({static_cast<uint32_t>(start), static_cast<uint32_t>(is_space ? before : at)});
      start = at;
      length = 0;
      has_letter = false;
    }
    if (pieces_.size() == earlier_pieces) pieces_.push_back({0, static_cast<uint32_t>(text.size())});
  }

  /// A word that is common in a language's rows is drawn less than in proportion. Otherwise the favourite
  /// words of a narrow source would stand for the whole language.
  void weigh_pieces() {
    std::vector<uint32_t> counts(4 * pieces_.size());
    const auto for_each_count = [&](auto visit) {
      for (size_t row = 0; row + 1 < first_pieces_.size(); ++row) {
        for (size_t piece = first_pieces_[row]; piece < first_pieces_[row + 1]; ++piece) {
          uint64_t hash = corpus_.labels[row][0];
          for (uint32_t at = pieces_[piece].start; at < pieces_[piece].end; ++at)
            hash = hash * 257 + static_cast<uint8_t>(corpus_.texts[row][at]);
          visit(piece, piece == first_pieces_[row], counts[Random(hash).below(counts.size())]);
        }
      }
    };
    for_each_count([](size_t, bool, uint32_t& count) { ++count; });
    for_each_count([&](size_t piece, bool is_first, uint32_t count) {
      pieces_[piece].chances =
          (is_first ? 0 : pieces_[piece - 1].chances) + 1 / std::sqrt(static_cast<float>(count));
    });
  }

  void find_foreign_letters() {
    constexpr char32_t kFirstBlock = 0x380 / kBlockSize;  // past the Latin ones
    constexpr int64_t kStrayUses = 20;
    std::vector<int64_t> uses(kFirstUnspaced / kBlockSize);
    for (const std::string& text : corpus_.texts) {
      for (size_t at = 0; at < text.size();) {
        if (const char32_t character = utf8::next(text, at); character < kFirstUnspaced)
          ++uses[character / kBlockSize];
      }
    }
    for (char32_t block = kFirstBlock; block < uses.size(); ++block) {
      std::u32string letters;
      for (char32_t character = block * kBlockSize; character < (block + 1) * kBlockSize; ++character) {
        if (ngrams::ngram_lower_letter(character) == character) letters += character;
      }
      // From U+1D00 on, the blocks hold further letters of scripts that are elsewhere.
      const bool is_a_script =
          letters.size() >= 20 && (block < 0x1D00 / kBlockSize || block == 0x2D00 / kBlockSize);
      if (is_a_script && uses[block] < kStrayUses) foreign_alphabets_.push_back(std::move(letters));
    }
  }

  const Corpus& corpus_;
  std::vector<WordSpan> pieces_;
  std::vector<size_t> first_pieces_;  // of each row, and then their number
  /// The letters of each block of Unicode that the corpus hardly uses.
  std::vector<std::u32string> foreign_alphabets_;
};

constexpr char kNoLanguage[] = "und";
/// Below this score, the best language is more a guess than an answer.
constexpr float kLanguageThreshold = 0.2F;
constexpr Hyperparameters kLanguageHyperparameters = {
    .ngrams = {1, 5}, .fit = {.width = 16, .epochs = 24, .rate = 0.3F}, .block = 2};
constexpr size_t kRowsForOneHeldOut = 50;

/// Adds a label as large as the mean language, and returns its first row.
uint32_t add_noise_rows(Corpus& corpus, const Snippets& snippets, Random& random) {
  const auto first_row = static_cast<uint32_t>(corpus.texts.size());
  const size_t count = std::max<size_t>(corpus.texts.size() / corpus.names.size(), 100);
  const auto label =
      static_cast<int32_t>(std::ranges::find(corpus.names, kNoLanguage) - corpus.names.begin());
  if (label == corpus.label_count()) corpus.names.emplace_back(kNoLanguage);
  for (size_t i = 0; i < count; ++i) {
    std::string noise;
    snippets.write_noise(random, noise);
    corpus.texts.push_back(tokenize::to_nfc(noise));  // as the other rows are
    corpus.labels.push_back({label});
  }
  return first_row;
}

}  // namespace

Trained train_language_identifier(Corpus& corpus, const SizeLimits& limits, ThreadPool& threads,
                                  uint64_t seed, Reporter& reporter) {
  if (corpus.multi_label) fail(ErrorCode::BadInput, "to identify languages, give each row exactly one");
  const Snippets snippets(corpus);
  Random random(seed);
  const uint32_t first_noise_row = add_noise_rows(corpus, snippets, random);
  const Objective objective(corpus, Objective::Priors::Equal);
  const auto vary = [&](uint32_t row, Random& dice, std::string& text) {
    row < first_noise_row ? snippets.write_snippet(row, dice, text) : snippets.write_noise(dice, text);
  };

  // So few rows are held out that a second fit with them would gain nothing.
  Rows training;
  Rows held_out;
  std::vector<size_t> seen(corpus.names.size());
  for (const uint32_t row : corpus.all_rows()) {
    (++seen[corpus.labels[row][0]] % kRowsForOneHeldOut == 0 ? held_out : training).push_back(row);
  }

  const mediapipe::AppDescription description = {.score_threshold = kLanguageThreshold,
                                                 .name = "Language identifier"};
  const std::unique_ptr<Target> target = character_target(corpus, threads, reporter);
  Hyperparameters settings = kLanguageHyperparameters;
  settings.block = limits.block.value_or(settings.block);
  const auto features = features_for_size(*target, objective, limits, description, settings);

  const Stopwatch stopwatch;
  const auto counts = count_ngrams(features, corpus, training, threads);
  NGramClassifier classifier =
      fit(counts, training, settings.fit, {objective, threads, reporter, seed, "Fitting", vary})
          .encode(settings.block, threads);
  const double seconds = stopwatch.seconds();

  std::vector<std::string> held_out_snippets(corpus.texts.size());
  for (const uint32_t row : held_out) vary(row, random, held_out_snippets[row]);
  HeldOut on_snippets;
  classifier.predict(held_out_snippets, held_out, threads, on_snippets);
  const TemperatureScaling calibration = objective.calibrate(on_snippets);

  std::erase_if(held_out, [&](uint32_t row) { return row >= first_noise_row; });
  HeldOut on_rows;
  classifier.predict(corpus.texts, held_out, threads, on_rows);
  calibration.apply(classifier.head);
  Trained trained = {model_file_of(classifier, objective, description),
                     make_report(corpus, held_out, objective.scores(on_rows, calibration)), settings,
                     seconds};
  classifier.predict(corpus.texts, rows_to_check(corpus), threads, trained.expected);
  return trained;
}

}  // namespace textlite::train
