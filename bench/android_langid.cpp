// Times Android's language identifier beside a plain scalar version of the same arithmetic, and a peer:
//
//   android_langid_bench lang_id.model TEXTS [PEER.so]
//
// TEXTS has a text on each line, before any tab. A peer is a shared library with two C functions:
//
//   void* peer_load(const char* model_path);
//   const char* peer_identify(void* model, const char* text, size_t bytes);

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <functional>

#include "android/runtime/language/identifier.h"
#include "android/runtime/language/parameters.h"
#include "device/base/error.h"
#include "device/base/half.h"
#include "device/base/mapped_file.h"

namespace textlite::android {
namespace {

using ngrams::Matrix;
using ngrams::MatrixType;

/// One tight loop for each type, with no vector instructions.
void add_row_plainly(const Matrix& matrix, int32_t row, float weight, float* sum) {
  const size_t columns = matrix.columns;
  const uint8_t* bytes = matrix.data.data() + row * matrix.row_bytes();
  const float factor = weight * matrix.scale(row);
  if (matrix.type == MatrixType::Uint4) {
    for (size_t pair = 0; pair < columns / 2; ++pair) {
      sum[2 * pair] += static_cast<float>((bytes[pair] & 0xF0) - 120) * factor;
      sum[2 * pair + 1] += static_cast<float>(((bytes[pair] & 0x0F) << 4) - 120) * factor;
    }
  } else if (matrix.type == MatrixType::Uint8) {
    for (size_t column = 0; column < columns; ++column)
      sum[column] += static_cast<float>(bytes[column] - 128) * factor;
  } else if (matrix.type == MatrixType::BFloat16) {
    const auto* halves = reinterpret_cast<const uint16_t*>(bytes);
    for (size_t column = 0; column < columns; ++column)
      sum[column] += bfloat16_to_float(halves[column]) * factor;
  } else {
    const auto* floats = reinterpret_cast<const float*>(bytes);
    for (size_t column = 0; column < columns; ++column) sum[column] += floats[column] * factor;
  }
}

/// It shares the library's features and softmax, and allocates nothing.
class PlainIdentifier {
 public:
  explicit PlainIdentifier(const LangIdModel& model) : model_(model) {}

  std::string_view identify(std::string_view text) {
    const auto features = model_.extract(text, scratch_);
    if (features.empty()) return kUndetermined;
    const ngrams::Network& network = model_.network();
    inputs_.assign(network.layers()[0].weights.rows, 0);
    float* sum = inputs_.data();
    auto feature = features.begin();
    for (const ngrams::EmbeddingTable& table : network.tables()) {
      for (int32_t count = 0; count < table.features; ++count, sum += table.matrix.columns) {
        for (const auto [row, weight] : *feature++) add_row_plainly(table.matrix, row, weight, sum);
      }
    }
    for (const ngrams::DenseLayer& layer : network.layers()) {
      outputs_.resize(layer.weights.columns);
      std::memcpy(outputs_.data(), layer.bias.data.data(), layer.bias.data.size());
      const bool is_first = &layer == network.layers().data();
      for (int32_t input = 0; input < layer.weights.rows; ++input) {
        if (is_first || inputs_[input] > 0)
          add_row_plainly(layer.weights, input, inputs_[input], outputs_.data());
      }
      inputs_.swap(outputs_);
    }
    return model_.decide(inputs_);
  }

 private:
  const LangIdModel& model_;
  LangIdModel::Scratch scratch_;
  std::vector<float> inputs_;
  std::vector<float> outputs_;
};

struct Contender {
  std::string name;
  std::function<std::string_view(std::string_view)> identify;
};

Contender load_peer(const char* library_path, const char* model_path) {
  void* library = dlopen(library_path, RTLD_NOW);
  if (library == nullptr) fail(ErrorCode::BadInput, "{}", dlerror());
  const auto load = reinterpret_cast<void* (*)(const char*)>(dlsym(library, "peer_load"));
  const auto identify =
      reinterpret_cast<const char* (*)(void*, const char*, size_t)>(dlsym(library, "peer_identify"));
  void* model = load != nullptr && identify != nullptr ? load(model_path) : nullptr;
  if (model == nullptr) fail(ErrorCode::BadInput, "{} did not load {}", library_path, model_path);
  return {"peer", [=](std::string_view text) { return identify(model, text.data(), text.size()); }};
}

std::vector<std::string_view> first_words(std::string_view lines, size_t words) {
  std::vector<std::string_view> texts;
  for (const std::string_view line : split_list(lines, '\n')) {
    const std::string_view text = line.substr(0, line.find('\t'));
    size_t end = 0;
    for (size_t word = 0; word < words && end != std::string_view::npos; ++word)
      end = text.find(' ', end + 1);
    texts.push_back(text.substr(0, end));
  }
  return texts;
}

void compare(std::string_view title, const std::vector<std::string_view>& texts,
             const std::vector<Contender>& contenders) {
  size_t bytes = 0;
  for (const std::string_view text : texts) {
    bytes += text.size();
    for (const Contender& other : contenders) {
      if (other.identify(text) != contenders[0].identify(text)) {
        fail(ErrorCode::CheckFailed, "{} gives another language for: {}", other.name, text);
      }
    }
  }
  constexpr int kPasses = 9;
  std::vector<double> best(contenders.size(), 1e30);
  for (int pass = 0; pass < kPasses; ++pass) {
    for (size_t index = 0; index < contenders.size(); ++index) {
      const std::clock_t start = std::clock();
      for (const std::string_view text : texts) contenders[index].identify(text);
      best[index] = std::min(best[index], 1e6 * (std::clock() - start) / CLOCKS_PER_SEC / texts.size());
    }
  }
  fmt::print("{:<11} {:>4} bytes  textlite {:5.2f} us", title, bytes / texts.size(), best[0]);
  for (size_t index = 1; index < contenders.size(); ++index) {
    fmt::print("  {} {:5.2f} us ({:.1f}x)", contenders[index].name, best[index], best[index] / best[0]);
  }
  fmt::print("\n");
}

void run_benchmark(std::span<char*> arguments) {
  if (arguments.size() < 2)
    fail(ErrorCode::Usage, "usage: android_langid_bench lang_id.model TEXTS [PEER.so]");
  const LangIdModel model(map_file(arguments[0]));
  LangIdModel::Scratch scratch;
  PlainIdentifier plain(model);
  std::vector<Contender> contenders = {
      {"textlite", [&](std::string_view text) { return model.identify(text, scratch); }},
      {"scalar", [&](std::string_view text) { return plain.identify(text); }}};
  if (arguments.size() > 2) contenders.push_back(load_peer(arguments[2], arguments[0]));
  const Bytes lines = map_file(arguments[1]);
  if (trimmed(lines.text()).empty()) fail(ErrorCode::BadInput, "{} has no text", arguments[1]);
  compare("paragraphs", first_words(lines.text(), SIZE_MAX), contenders);
  compare("four words", first_words(lines.text(), 4), contenders);
  compare("one word", first_words(lines.text(), 1), contenders);
}

}  // namespace
}  // namespace textlite::android

int main(int count, char** arguments) {
  try {
    textlite::android::run_benchmark({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
