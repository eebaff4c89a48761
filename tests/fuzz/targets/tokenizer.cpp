// A tokenizer in its stored form, or as the files of a checkpoint or of MediaPipe; then encoding with it.

#include "device/tokenize/tokenizer.h"

#include "device/base/mapped_file.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "harness.h"

#ifdef WITH_TOOLS
#include "tools/checkpoint/tokenizer/loader.h"
#include "tools/mediapipe/vocabulary.h"
#endif

namespace textlite::fuzz {
namespace {

void check_encoding(const Encoding& encoding, std::string_view text) {
  for (const TextSpan& span : encoding.offsets) {
    if (span.begin > span.end || span.end > text.size()) std::abort();
  }
}

/// The text ends with the tokenizer's own last tokens, so that whatever they have become is met.
void encode_with(const Tokenizer& tokenizer) {
  std::string text(kText);
  for (int32_t id = std::max(0, tokenizer.vocabulary_size() - 8); id < tokenizer.vocabulary_size(); ++id) {
    text += tokenizer.token(id);
    tokenizer.find(tokenizer.token(id));
  }
  const Encoding encoding = tokenizer.encode(text);
  check_encoding(encoding, text);
  for (size_t index = 0; index < encoding.size(); ++index) {
    tokenizer.decode(encoding.ids[index]);
    tokenizer.is_special(encoding.ids[index]);
    tokenizer.continues_word(encoding, index, text);
  }
  succeeds([&] { tokenizer.encode_pair("", "the film is good", {.max_length = 6}); });
  succeeds([&] { tokenizer.encode_pair_windows("a", "it is not a very good film", 10, 2); });
}

void encode_as_mediapipe(const std::string& name) {
  const Bytes file = Bytes::copy(map_file(name).text());
  const MediaPipeTokenizer tokenizer = name.ends_with(".model") ? MediaPipeTokenizer::sentencepiece(file)
                                       : name == "vocab.txt"    ? MediaPipeTokenizer::wordpiece(file)
                                                                : MediaPipeTokenizer::regex("[^\\w']+", file);
  succeeds([&] { check_encoding(tokenizer.encode_bert(kText, 12), kText); });
  check_encoding(tokenizer.encode_single_input(kText, 100), kText);
}

}  // namespace

bool use_tokenizer(const Bytes& input) {
  if (!input.text().starts_with("\n=== ")) {
    encode_with(Tokenizer(input));
#ifdef WITH_TOOLS
    succeeds([&] { mediapipe::sentencepiece_for(parse_tokenizer(input)); });
#endif
    return true;
  }
  const Files files(input);
  bool accepted = false;
  for (const std::string& name : files.names()) {
    if (name.ends_with(".model") || name.ends_with("vocab.txt")) {
      accepted |= succeeds([&] { encode_as_mediapipe(name); });
    }
  }
#ifdef WITH_TOOLS
  Reporter silent;
  if (const std::optional<LoadedTokenizer> loaded = load_tokenizer(Checkpoint({.name = "."}, silent))) {
    encode_with(Tokenizer(serialize_tokenizer(loaded->spec)));
    succeeds([&] { mediapipe::sentencepiece_for(loaded->spec); });
    accepted = true;
  }
#endif
  return accepted;
}

}  // namespace textlite::fuzz
