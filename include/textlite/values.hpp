// What the C++ API takes and gives. Each field is that of <textlite/textlite.h>, which documents it.
#ifndef TEXTLITE_VALUES_HPP
#define TEXTLITE_VALUES_HPP

#include <textlite/textlite.h>

#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace textlite {
// It keeps these names apart from the library's inner ones, in a program that links it statically.
inline namespace v1 {

class TEXTLITE_API Error : public std::runtime_error {
 public:
  Error(int32_t code, const char* message) : std::runtime_error(message), code_(code) {}
  /// TEXTLITE_BAD_INPUT and so on.
  int32_t code() const noexcept { return code_; }

 private:
  int32_t code_;
};

struct LoadOptions {
  std::string signature{};
  int32_t threads = 1;
  uint32_t flags = 0;
};

struct Options {
  int32_t top_k = 0;
  float threshold = 0;
  std::optional<std::string> prompt{};
  std::string languages{};
  bool always_answer = false;
  bool explain = false;
  bool multi_label = false;
  std::optional<std::string> choice_template{};
  bool spans = false;
};

/// Borrows any container of strings, or a list in braces, for the length of a call.
class Texts {
 public:
  Texts(std::initializer_list<std::string_view> texts) { add(texts); }
  template <typename Container,
            typename = decltype(std::string_view(*std::begin(std::declval<const Container&>())))>
  Texts(const Container& texts) {
    using Element = decltype(*std::begin(texts));
    static_assert(std::is_reference_v<Element> || std::is_trivially_destructible_v<Element>,
                  "these strings would be gone before the call; put them in a container");
    add(texts);
  }

  const textlite_text* data() const { return texts_.data(); }
  size_t size() const { return texts_.size(); }

 private:
  template <typename Container>
  void add(const Container& texts) {
    for (const std::string_view text : texts) texts_.push_back({text.data(), text.size()});
  }

  std::vector<textlite_text> texts_;
};

/// Borrows its pixels.
struct Image {
  const uint8_t* pixels = nullptr;
  int32_t width = 0;
  int32_t height = 0;
  int32_t format = TEXTLITE_RGB;
  int32_t row_bytes = 0;
};

struct Label {
  std::string label;
  float score = 0;
  int32_t index = 0;
  int32_t group = 0;
};

struct Span {
  std::string label;
  std::string text;
  size_t start = 0;
  size_t end = 0;
  float score = 0;
  float priority = 0;
  std::string granularity;
  std::vector<int64_t> times;
};

struct Evidence {
  std::string text;
  size_t start = 0;
  size_t end = 0;
  float weight = 0;
};

struct Answer {
  std::string text;
  size_t start = 0;
  size_t end = 0;
  float score = 0;
  bool truncated = false;
};

struct SimilarityScore {
  float score = 0;
  bool truncated = false;
};

struct Token {
  std::string token;
  int32_t id = 0;
  int32_t type_id = 0;
  int32_t sequence = 0;
  size_t start = 0;
  size_t end = 0;
};

/// What one input gave.
template <typename Item>
struct List : std::vector<Item> {
  bool truncated = false;
};

template <>
struct List<Label> : std::vector<Label> {
  bool truncated = false;
  std::vector<Evidence> evidence{};
  std::vector<Span> spans{};
};

using Labels = List<Label>;
using Spans = List<Span>;
using Tokens = List<Token>;
using Embedding = List<float>;

struct Tensor {
  std::string name;
  int32_t type = TEXTLITE_FLOAT32;
  std::vector<int32_t> shape;
  /// The elements: `strings` for TEXTLITE_STRING, and otherwise `bytes`.
  std::vector<uint8_t> bytes{};
  std::vector<std::string> strings{};
  float scale = 0;
  int32_t zero_point = 0;

  /// `Tensor::of<int32_t>("input_ids", {1, 3}, {101, 2204, 102})`
  template <typename T>
  static Tensor of(std::string name, std::vector<int32_t> shape, const std::vector<T>& values) {
    Tensor tensor{std::move(name), type_of<T>(), std::move(shape)};
    if constexpr (std::is_same_v<T, std::string>) {
      tensor.strings = values;
    } else {
      const auto* start = reinterpret_cast<const uint8_t*>(values.data());
      tensor.bytes.assign(start, start + values.size() * sizeof(T));
    }
    return tensor;
  }

  /// The elements as they are stored. Throws unless T is the tensor's type.
  template <typename T>
  std::vector<T> values() const {
    if (type != type_of<T>()) throw Error(TEXTLITE_BAD_INPUT, "the tensor has another type; see its `type`");
    if constexpr (std::is_same_v<T, std::string>) {
      return strings;
    } else {
      std::vector<T> copy(bytes.size() / sizeof(T));
      if (!copy.empty()) memcpy(copy.data(), bytes.data(), copy.size() * sizeof(T));
      return copy;
    }
  }

 private:
  template <typename T>
  static constexpr int32_t type_of() {
    constexpr int32_t kType = std::is_same_v<T, float>         ? TEXTLITE_FLOAT32
                              : std::is_same_v<T, double>      ? TEXTLITE_FLOAT64
                              : std::is_same_v<T, int8_t>      ? TEXTLITE_INT8
                              : std::is_same_v<T, int16_t>     ? TEXTLITE_INT16
                              : std::is_same_v<T, int32_t>     ? TEXTLITE_INT32
                              : std::is_same_v<T, int64_t>     ? TEXTLITE_INT64
                              : std::is_same_v<T, uint8_t>     ? TEXTLITE_UINT8
                              : std::is_same_v<T, uint16_t>    ? TEXTLITE_UINT16
                              : std::is_same_v<T, uint32_t>    ? TEXTLITE_UINT32
                              : std::is_same_v<T, std::string> ? TEXTLITE_STRING
                                                               : -1;
    static_assert(kType >= 0, "no tensor has elements of this type; use `type` and `bytes`");
    return kType;
  }
};

}  // namespace v1
}  // namespace textlite

#endif
