#include "device/tokenize/mediapipe_tokenizer.h"

#include <algorithm>
#include <charconv>

#include "device/base/error.h"
#include "device/tokenize/sentencepiece_model.h"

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

MediaPipeTokenizer MediaPipeTokenizer::wordpiece(const Bytes& vocabulary) {
  TokenizerSpec spec;
  spec.splitters = {{StepKind::SplitPattern, R"(\s+)", "", Delimiter::Remove},
                    {StepKind::SplitPattern, std::string(kOneCharacterWords), "", Delimiter::Isolate}};
  spec.tokens = vocabulary_lines(vocabulary.text());
  spec.continuation_prefix = "##";
  spec.word_length_in_bytes = true;
  const auto unknown = std::find(spec.tokens.rbegin(), spec.tokens.rend(), "[UNK]");
  spec.unknown_id = std::max<int32_t>(0, spec.tokens.rend() - unknown - 1);
  return {Kind::WordPiece, spec};
}

MediaPipeTokenizer MediaPipeTokenizer::sentencepiece(const Bytes& model) {
  const tokenize::SentencePieceModel parsed = tokenize::parse_sentencepiece(model.text());
  const TokenizerSpec spec = tokenize::describe_sentencepiece(parsed);
  MediaPipeTokenizer tokenizer(Kind::SentencePiece, spec);
  const auto control_id = [&](const std::string& text) {
    const int32_t id = tokenizer.find(text).value_or(-1);
    return id >= 0 && parsed.pieces[id].type == tokenize::SentencePieceModel::PieceType::Control ? id : -1;
  };
  tokenizer.missing_id_ = spec.unknown_id;
  tokenizer.bos_id_ = control_id(parsed.bos_piece);
  tokenizer.eos_id_ = control_id(parsed.eos_piece);
  tokenizer.pad_id_ = control_id(parsed.pad_piece);
  tokenizer.characters_ = CharacterTokenizer::of(parsed);
  return tokenizer;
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

  MediaPipeTokenizer tokenizer(Kind::Regex, spec);
  tokenizer.stated_ids_ = std::move(stated_ids);
  for (const std::string_view needed : {"<PAD>", "<UNKNOWN>"}) {
    if (!tokenizer.find(needed)) {
      fail(ErrorCode::BadInput, "the vocabulary has no {}, which a regex tokenizer needs; add a line for it",
           needed);
    }
  }
  return tokenizer;
}

Encoding MediaPipeTokenizer::encode_bert(std::string_view text, std::optional<size_t> length) const {
  if (length && *length < 2)
    fail(ErrorCode::BadInput, "a length of {} has no room for [CLS] and [SEP]", *length);
  Encoding encoding;
  encoding.push_back(find("[CLS]").value_or(missing_id_));
  append(lower_ascii(text), length.value_or(SIZE_MAX) - 1, missing_id_, encoding);
  encoding.push_back(find("[SEP]").value_or(missing_id_));
  return encoding;
}

Encoding MediaPipeTokenizer::encode_single_input(std::string_view text, size_t length) const {
  Encoding encoding;
  int32_t pad_id = pad_id_;
  if (kind_ == Kind::SentencePiece) {
    encoding.push_back(bos_id_);
    append(text, SIZE_MAX, missing_id_, encoding);
    encoding.push_back(eos_id_);
    if (encoding.size() > length) {
      fail(ErrorCode::BadInput,
           "the text has {} tokens, and the model takes {}; MediaPipe does not cut it, so shorten it",
           encoding.size(), length);
    }
  } else {
    if (const auto start = find("<START>"); start && length > 0) encoding.push_back(*start);
    append(text.substr(0, text.find('\0')), length, find("<UNKNOWN>").value_or(0), encoding);
    encoding.truncated |= text.find('\0') != std::string_view::npos;
    pad_id = find("<PAD>").value_or(0);
  }
  while (encoding.size() < length) encoding.push_back(pad_id);
  return encoding;
}

int32_t MediaPipeTokenizer::vocabulary_size() const {
  return stated_ids_.empty() ? entries_.vocabulary_size() : std::ranges::max(stated_ids_) + 1;
}

std::string_view MediaPipeTokenizer::token(int32_t id) const {
  const bool is_own_entry =
      stated_ids_.empty() || (id >= 0 && id < stated_ids_.size() && stated_ids_[id] == id);
  return entries_.token(is_own_entry ? id : std::ranges::find(stated_ids_, id) - stated_ids_.begin());
}

std::optional<int32_t> MediaPipeTokenizer::find(std::string_view token) const {
  const std::optional<int32_t> entry = entries_.find(token);
  return entry && id_of(*entry) != kNoEntry ? std::optional(id_of(*entry)) : std::nullopt;
}

void MediaPipeTokenizer::append(std::string_view text, size_t size, int32_t unknown_word_id,
                                Encoding& out) const {
  const Encoding pieces = entries_.encode(text, {.max_length = size - out.size()});
  out.truncated = pieces.truncated;
  for (size_t i = 0; i < pieces.size(); ++i) {
    const int32_t id = id_of(pieces.ids[i]);
    out.push_back(id == kNoEntry ? unknown_word_id : id, 0, pieces.offsets[i], pieces.word_ids[i], 0);
  }
}

}  // namespace textlite
