#include "device/tokenize/mediapipe_tokenizer.h"

#include <algorithm>
#include <charconv>

#include "device/base/error.h"
#include "device/tokenize/sentencepiece_model.h"
#include "device/tokenize/tokenizer.h"

namespace textlite {
namespace {

constexpr size_t kMostVocabularyLines = 1 << 22;
constexpr int32_t kNoEntry = -1;

// ASCII symbols, punctuation and ideographs.
constexpr std::string_view kOneCharacterWords =
    R"([!-/:-@\[-`{-~\p{P}\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF})"
    R"(\x{20000}-\x{2A6DF}\x{2A700}-\x{2CEAF}\x{2F800}-\x{2FA1F}])";

// MediaPipe skips empty lines, which so take no id.
std::vector<std::string> vocabulary_lines(std::string_view file) {
  std::vector<std::string> lines;
  while (!file.empty()) {
    std::string_view line = file.substr(0, file.find('\n'));
    file.remove_prefix(std::min(file.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty()) lines.emplace_back(line);
    if (lines.size() > kMostVocabularyLines) {
      fail(ErrorCode::TooLarge, "the vocabulary has over {} entries", kMostVocabularyLines);
    }
  }
  if (lines.empty())
    fail(ErrorCode::BadInput, "the vocabulary is empty; give a file with one token on each line");
  return lines;
}

// Cuts "token id" down to the token.
int32_t take_stated_id(std::string& line) {
  const size_t space = line.find(' ');
  int32_t id = kNoEntry;
  if (space != std::string::npos) std::from_chars(line.data() + space + 1, line.data() + line.size(), id);
  if (id < 0 || id == INT32_MAX) {
    fail(ErrorCode::BadInput,
         "the vocabulary's line \"{}\" is not a token, one space and an id, as a regex tokenizer needs",
         line.substr(0, 80));
  }
  line.resize(space);
  return id;
}

std::string lower_ascii(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
  return lowered;
}

}  // namespace

/// All three are ordinary tokenizers with no template. Their own ids are called entries here.
class MediaPipeTokenizer::Pieces {
 public:
  enum class Kind { WordPiece, SentencePiece, Regex };

  Pieces(Kind kind, const TokenizerSpec& spec) : kind(kind), tokenizer(serialize_tokenizer(spec)) {}

  int32_t id_of(int32_t entry) const { return kind == Kind::Regex ? stated_ids[entry] : entry; }

  std::optional<int32_t> find(std::string_view token) const {
    const std::optional<int32_t> entry = tokenizer.find(token);
    return entry && id_of(*entry) != kNoEntry ? std::optional(id_of(*entry)) : std::nullopt;
  }

  /// Appends the text's pieces until there are `size` in all.
  void append(std::string_view text, size_t size, int32_t unknown_word_id, Encoding& out) const {
    const Encoding pieces = tokenizer.encode(text, {.max_length = size - out.size()});
    out.truncated = pieces.truncated;
    for (size_t i = 0; i < pieces.size(); ++i) {
      const int32_t id = id_of(pieces.ids[i]);
      out.push_back(id == kNoEntry ? unknown_word_id : id, 0, pieces.offsets[i], pieces.word_ids[i], 0);
    }
  }

  Kind kind;
  Tokenizer tokenizer;
  /// What looking up a token that is not there gives.
  int32_t missing_id = 0;
  /// For Kind::Regex, by entry. The last entry stands for unknown words.
  std::vector<int32_t> stated_ids;
  /// For Kind::SentencePiece.
  int32_t bos_id = -1;
  int32_t eos_id = -1;
  int32_t pad_id = -1;
};

MediaPipeTokenizer MediaPipeTokenizer::wordpiece(const Bytes& vocabulary) {
  TokenizerSpec spec;
  spec.splitters = {{StepKind::SplitPattern, R"(\s+)", "", Delimiter::Remove},
                    {StepKind::SplitPattern, std::string(kOneCharacterWords), "", Delimiter::Isolate}};
  spec.tokens = vocabulary_lines(vocabulary.text());
  spec.continuation_prefix = "##";
  spec.word_length_in_bytes = true;
  const auto unknown = std::find(spec.tokens.rbegin(), spec.tokens.rend(), "[UNK]");
  spec.unknown_id = std::max<int32_t>(0, spec.tokens.rend() - unknown - 1);
  return MediaPipeTokenizer(std::make_shared<Pieces>(Pieces::Kind::WordPiece, spec));
}

MediaPipeTokenizer MediaPipeTokenizer::sentencepiece(const Bytes& model) {
  const tokenize::SentencePieceModel parsed = tokenize::parse_sentencepiece(model.text());
  const TokenizerSpec spec = tokenize::describe_sentencepiece(parsed);
  auto pieces = std::make_shared<Pieces>(Pieces::Kind::SentencePiece, spec);
  const auto control_id = [&](const std::string& text) {
    const int32_t id = pieces->find(text).value_or(-1);
    return id >= 0 && parsed.pieces[id].type == tokenize::SentencePieceModel::PieceType::Control ? id : -1;
  };
  pieces->missing_id = spec.unknown_id;
  pieces->bos_id = control_id(parsed.bos_piece);
  pieces->eos_id = control_id(parsed.eos_piece);
  pieces->pad_id = control_id(parsed.pad_piece);
  return MediaPipeTokenizer(std::move(pieces));
}

MediaPipeTokenizer MediaPipeTokenizer::regex(const std::string& delimiter_pattern, const Bytes& vocabulary) {
  TokenizerSpec spec;
  spec.splitters = {{StepKind::SplitPattern, delimiter_pattern, "", Delimiter::Remove}};
  spec.model = SubwordModel::WholeWords;
  spec.tokens = vocabulary_lines(vocabulary.text());
  std::vector<int32_t> stated_ids;
  for (std::string& line : spec.tokens) stated_ids.push_back(take_stated_id(line));
  spec.unknown_id = spec.tokens.size();
  spec.tokens.emplace_back();
  stated_ids.push_back(kNoEntry);

  auto pieces = std::make_shared<Pieces>(Pieces::Kind::Regex, spec);
  pieces->stated_ids = std::move(stated_ids);
  for (const std::string_view needed : {"<PAD>", "<UNKNOWN>"}) {
    if (!pieces->find(needed)) {
      fail(ErrorCode::BadInput, "the vocabulary has no {}, which a regex tokenizer needs; add a line for it",
           needed);
    }
  }
  return MediaPipeTokenizer(std::move(pieces));
}

Encoding MediaPipeTokenizer::encode_bert(std::string_view text, std::optional<size_t> length) const {
  if (length && *length < 2)
    fail(ErrorCode::BadInput, "a length of {} has no room for [CLS] and [SEP]", *length);
  Encoding encoding;
  encoding.push_back(find("[CLS]").value_or(pieces_->missing_id));
  pieces_->append(lower_ascii(text), length.value_or(SIZE_MAX) - 1, pieces_->missing_id, encoding);
  encoding.push_back(find("[SEP]").value_or(pieces_->missing_id));
  return encoding;
}

Encoding MediaPipeTokenizer::encode_single_input(std::string_view text, size_t length) const {
  Encoding encoding;
  int32_t pad_id = pieces_->pad_id;
  if (pieces_->kind == Pieces::Kind::SentencePiece) {
    encoding.push_back(pieces_->bos_id);
    pieces_->append(text, SIZE_MAX, pieces_->missing_id, encoding);
    encoding.push_back(pieces_->eos_id);
    if (encoding.size() > length) {
      fail(ErrorCode::BadInput,
           "the text has {} tokens, and the model takes {}; MediaPipe does not cut it, so shorten it",
           encoding.size(), length);
    }
  } else {
    if (const auto start = find("<START>"); start && length > 0) encoding.push_back(*start);
    pieces_->append(text.substr(0, text.find('\0')), length, find("<UNKNOWN>").value_or(0), encoding);
    encoding.truncated |= text.find('\0') != std::string_view::npos;
    pad_id = find("<PAD>").value_or(0);
  }
  while (encoding.size() < length) encoding.push_back(pad_id);
  return encoding;
}

int32_t MediaPipeTokenizer::vocabulary_size() const {
  const std::vector<int32_t>& ids = pieces_->stated_ids;
  return ids.empty() ? pieces_->tokenizer.vocabulary_size() : *std::max_element(ids.begin(), ids.end()) + 1;
}

std::string_view MediaPipeTokenizer::token(int32_t id) const {
  const std::vector<int32_t>& ids = pieces_->stated_ids;
  const bool is_own_entry = ids.empty() || (id >= 0 && id < ids.size() && ids[id] == id);
  return pieces_->tokenizer.token(is_own_entry ? id : std::find(ids.begin(), ids.end(), id) - ids.begin());
}

std::optional<int32_t> MediaPipeTokenizer::find(std::string_view token) const { return pieces_->find(token); }

}  // namespace textlite
