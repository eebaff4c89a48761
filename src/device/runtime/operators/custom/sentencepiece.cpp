#include <algorithm>

#include "device/base/error.h"
#include "device/graph/string_tensor.h"
#include "device/runtime/operators/factory.h"
#include "device/tflite/flat_table.h"
#include "device/tokenize/trie.h"

// TFSentencepieceTokenizeOp: a unigram tokenizer whose model is a flatbuffer in its first input. It differs
// from SentencePiece proper, chiefly in that it skips unknown text byte by byte.

namespace textlite::operators {
namespace {

/// A vector of four-byte items, read in place.
template <typename T>
std::span<const T> items_of(const FlatTable& table, int field) {
  const std::span<const uint8_t> bytes = table.vector_bytes(field, sizeof(T));
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(T) != 0) {
    fail(ErrorCode::Damaged, "its SentencePiece model is damaged");
  }
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// A trie is a table of one vector.
tokenize::Trie trie_of(const FlatTable& table, size_t value_limit) {
  return {items_of<uint32_t>(table, 0), static_cast<uint32_t>(value_limit)};
}

/// Of a text after the model's replacements. The search takes 16 bytes for each.
constexpr size_t kLongestPiecedText = size_t{16} << 20;

FlatTable table_of_known_version(const Bytes& config) {
  const FlatTable table = FlatTable::root_of(config.view());
  if (const int version = table.number<uint8_t>(0); version != 0) {
    fail(ErrorCode::Unsupported, "its SentencePiece model has version {}, and textlite reads version 0",
         version);
  }
  return table;
}

class PieceEncoder {
 public:
  explicit PieceEncoder(const Bytes& config) : config_(config.aligned(sizeof(uint32_t))) {}

  /// Appends the text's ids.
  void encode(std::string_view text, bool add_start, bool add_end, std::vector<int32_t>& ids) const {
    const std::string prefixed = (prepends_space_ && !text.empty() ? " " : "") + std::string(text);
    const std::vector<Arrival> best = search(with_spaces_normalized(with_replacements(prefixed)));
    if (add_start) ids.push_back(start_id_);
    const auto first = std::ssize(ids);
    for (Arrival step = best.back(); step.from >= 0; step = best[step.from]) {
      ids.push_back(step.piece == unknown_id_ ? step.piece : static_cast<int32_t>(step.piece + id_offset_));
    }
    std::reverse(ids.begin() + first, ids.end());
    if (add_end) ids.push_back(end_id_);
  }

 private:
  /// The Viterbi search's best way to a position of the text. Its last piece starts at `from`.
  struct Arrival {
    float score = 0;
    int32_t piece = -1;
    int64_t from = -1;
  };

  std::string with_replacements(std::string_view text) const {
    std::string result;
    while (!text.empty()) {
      const tokenize::Trie::Match match = replaced_prefixes_.longest_prefix(text);
      result += match ? replacements_.substr(match.value, replacements_.find('\0', match.value) - match.value)
                      : text.substr(0, 1);
      text.remove_prefix(match ? match.length : 1);
      if (result.size() > kLongestPiecedText) {
        fail(ErrorCode::TooLarge, "a text is past the limit of {} MiB; split it", kLongestPiecedText >> 20);
      }
    }
    return result;
  }

  std::string with_spaces_normalized(std::string_view text) const {
    constexpr std::string_view kSpaces = " \t\r\n";
    if (squeezes_spaces_) text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
    std::string result;
    for (size_t position = 0; position < text.size();) {
      if (kSpaces.find(text[position]) == std::string_view::npos) {
        result += text[position++];
        continue;
      }
      const size_t end = squeezes_spaces_ ? text.find_first_not_of(kSpaces, position) : position + 1;
      if (escapes_spaces_) {
        result += "\u2581";
      } else {
        result += end - position > 1 ? ' ' : text[position];
      }
      position = end;
    }
    return result;
  }

  std::vector<Arrival> search(std::string_view text) const {
    std::vector<Arrival> best(text.size() + 1);
    const auto offer = [&](size_t position, const Arrival& arrival) {
      if (best[position].from < 0 || best[position].score < arrival.score) best[position] = arrival;
    };
    for (int64_t position = 0; position < std::ssize(text); ++position) {
      const Arrival here = best[position];
      if (position > 0 && here.from < 0) continue;
      if (unknown_id_ >= 0) {
        // Neighbouring unknown bytes become one piece.
        offer(position + 1,
              {here.score + unknown_penalty_, unknown_id_, here.piece == unknown_id_ ? here.from : position});
      }
      pieces_.for_each_prefix(text.substr(position), [&](tokenize::Trie::Match piece) {
        offer(position + piece.length, {here.score + scores_[piece.value], piece.value, position});
      });
    }
    return best;
  }

  Bytes config_;
  FlatTable table_ = table_of_known_version(config_);
  int32_t start_id_ = table_.integer(1);
  int32_t end_id_ = table_.integer(2);
  int32_t unknown_id_ = table_.integer(3, -1);
  float unknown_penalty_ = table_.number<float>(4);
  uint32_t id_offset_ = table_.number<uint32_t>(5);
  std::span<const float> scores_ = items_of<float>(table_, 7);
  tokenize::Trie pieces_ = trie_of(table_.table(6), scores_.size());
  bool squeezes_spaces_ = table_.flag(8);
  bool prepends_space_ = table_.flag(9);
  bool escapes_spaces_ = table_.flag(10);
  std::string_view replacements_ = table_.text(12);  // each ends with a NUL
  tokenize::Trie replaced_prefixes_ = trie_of(table_.table(11), replacements_.size());
};

constexpr int kAddStartInput = 4;
constexpr int kAddEndInput = 5;
constexpr int kReverseInput = 6;

bool flag_input(const Frame& frame, int index) {
  if (frame.input(index).shape.count() != 1) fail(ErrorCode::Damaged, "input {} must be one value", index);
  return *frame.in<uint8_t>(index) != 0;
}

void write_list(Frame& frame, int output, const std::vector<int32_t>& values) {
  Shape shape;
  shape.push_back(std::ssize(values));
  frame.resize_output(output, shape);
  std::ranges::copy(values, frame.out<int32_t>(output));
}

}  // namespace

Kernel make_sentencepiece(const Graph& graph, const Operator& op) {
  const Tensor& config = input_of(graph, op, 0);
  if (!config.is_constant()) fail(ErrorCode::Unsupported, "its SentencePiece model must be a constant");
  require_type(input_of(graph, op, 1), {DType::String});
  for (const int flag : {kAddStartInput, kAddEndInput, kReverseInput}) {
    require_type(input_of(graph, op, flag), {DType::Bool});
  }
  if (op.outputs.size() != 2) fail(ErrorCode::Damaged, "it has {} outputs, but gives two", op.outputs.size());
  for (const int output : {0, 1}) require_type(output_of(graph, op, output), {DType::Int32});

  return [encoder = PieceEncoder(config.data)](Frame& frame) {
    const StringTensor texts(frame.input(1));
    std::vector<int32_t> ids;
    std::vector<int32_t> row_splits{0};
    for (size_t index = 0; index < texts.size(); ++index) {
      encoder.encode(texts[index], flag_input(frame, kAddStartInput), flag_input(frame, kAddEndInput), ids);
      if (flag_input(frame, kReverseInput)) std::reverse(ids.begin() + row_splits.back(), ids.end());
      row_splits.push_back(static_cast<int32_t>(ids.size()));
    }
    write_list(frame, 0, ids);
    write_list(frame, 1, row_splits);
  };
}

}  // namespace textlite::operators
