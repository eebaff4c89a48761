#include "tools/train/prototypes.h"

#include <algorithm>
#include <cmath>

#include "device/base/columns.h"
#include "device/base/half.h"
#include "device/kernels/elementwise.h"

namespace textlite::train {
namespace {

/// The closeness, negated, of a text that is as far from its nearest as two training texts are on average.
constexpr float kMeanDistance = 2.5F;
/// How much it counts that junk is nearer than any known text.
constexpr float kJunkPenalty = 10;
/// How far a prototype is drawn towards the mean of its label, which evens out what is peculiar to one text.
constexpr float kPullOfCentroid = 0.5F;
constexpr size_t kMostMergedRows = 4;

void add_vector(std::span<const float> vector, float factor, float* sum) {
  kernels::elementwise().add_scaled(vector.data(), factor, sum, vector.size());
}

Vectors sum_of(const Vectors& vectors) {
  Vectors sum{vectors.width, std::vector<float>(vectors.width)};
  for (size_t row = 0; row < vectors.count(); ++row) add_vector(vectors[row], 1, sum.values.data());
  return sum;
}

LinearLayer products_with(Vectors vectors) {
  const auto count = static_cast<int32_t>(vectors.count());
  return {vectors.width, count, std::move(vectors.values), std::vector<float>(count)};
}

/// At most `count` prototypes for one label's rows. Each row that is left over joins the nearest.
Vectors prototypes_of(const Vectors& vectors, Rows rows, size_t count) {
  Random(0).shuffle(rows);
  rows.resize(std::min(rows.size(), kMostMergedRows * std::max<size_t>(count, 64)));
  const Vectors members = vectors.gather(rows);
  count = std::min(count, rows.size());
  rows.resize(count);
  Vectors merged = vectors.gather(rows);
  if (count == 0) return merged;

  const size_t left_over = members.count() - count;
  std::vector<float> cosines(left_over * count);
  if (left_over > 0)
    products_with(merged).apply(members[count].data(), static_cast<int64_t>(left_over), cosines.data());
  for (size_t i = 0; i < left_over; ++i) {
    const std::span own(&cosines[i * count], count);
    add_vector(members[count + i], 1,
               &merged.values[(std::ranges::max_element(own) - own.begin()) * merged.width]);
  }
  merged = merged.normalized();
  const Vectors centroid = sum_of(members).normalized();
  for (size_t i = 0; i < count; ++i)
    add_vector(centroid[0], kPullOfCentroid, &merged.values[i * merged.width]);
  return merged.normalized();
}

float mean_cosine(const Vectors& vectors) {
  const Vectors sum = sum_of(vectors);
  const auto count = static_cast<float>(vectors.count());
  const float squares = kernels::elementwise().dot(sum.values.data(), sum.values.data(), sum.width);
  return count > 1 ? (squares - count) / (count * (count - 1)) : 0;
}

}  // namespace

Vectors Vectors::gather(const Rows& rows) const {
  Vectors chosen{width};
  chosen.values.reserve(rows.size() * width);
  for (const uint32_t row : rows) std::ranges::copy((*this)[row], std::back_inserter(chosen.values));
  return chosen;
}

Vectors Vectors::normalized() const {
  Vectors result = *this;
  for (size_t first = 0; first < values.size(); first += width) {
    const float length = std::sqrt(kernels::elementwise().dot(&values[first], &values[first], width));
    for (float& value : std::span(&result.values[first], width)) value /= std::max(length, 1e-6F);
  }
  return result;
}

std::vector<std::string> junk_texts(const Corpus& corpus) {
  std::vector<std::string> texts = {
      "",    ".",     "...",  "?",    "???",    "!!!",       "-",       "#$%&",    "@#!*", "()[]{}",   "0",
      "123", "12345", "0000", "asdf", "qwerty", "asdfghjkl", "zxcvbnm", "aaaaaaa", "xxx",  "jjjj kkkk"};
  Random random(0);
  for (const std::string_view characters : {"0123456789", "abcdefghijklmnopqrstuvwxyz", "asdfghjkl"}) {
    for (size_t length = 6; length <= 21; length += 3) {
      std::string& text = texts.emplace_back();
      for (size_t i = 1; i <= length; ++i)
        text += i % 8 == 0 ? ' ' : characters[random.below(characters.size())];
    }
  }
  for (size_t i = 0, count = texts.size(); i < count && corpus.column_count() > 1; ++i)
    texts.push_back(io::join(std::vector(corpus.column_count(), texts[i]), {&kColumnSeparator, 1}));
  return texts;
}

Prototypes::Prototypes(const Corpus& corpus, const Vectors& vectors, const Rows& rows, const Vectors& junk,
                       Limits limits)
    : scale_(kMeanDistance / std::max(1 - mean_cosine(vectors), 0.02F)), in_float16_(limits.in_float16) {
  std::vector<Rows> lists(corpus.known_labels() + 1);
  for (const uint32_t row : rows) lists[corpus.labels[row][0]].push_back(row);
  // Each label has one, and they share the rest by their rows.
  const uint64_t spare = limits.most - std::min(limits.most, lists.size());
  Vectors all{vectors.width};
  for (const Rows& list : lists) {
    known_ = static_cast<int32_t>(all.count());  // the last list is of the examples of none
    const Vectors own =
        prototypes_of(vectors, list, 1 + static_cast<size_t>(spare * list.size() / rows.size()));
    all.values.insert(all.values.end(), own.values.begin(), own.values.end());
  }
  all.values.insert(all.values.end(), junk.values.begin(), junk.values.end());
  for (float& value : all.values) value = in_float16_ ? float16_to_float(float_to_float16(value)) : value;
  cosines_ = products_with(std::move(all));
}

void Prototypes::measure(const Vectors& vectors, std::vector<float>& closeness) const {
  constexpr size_t kRowsAtOnce = 256;
  std::vector<float> cosines(kRowsAtOnce * cosines_.outputs);
  for (size_t first = 0; first < vectors.count(); first += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, vectors.count() - first);
    cosines_.apply(vectors[first].data(), static_cast<int64_t>(count), cosines.data());
    for (size_t i = 0; i < count; ++i) {
      const std::span own(&cosines[i * cosines_.outputs], cosines_.outputs);
      const float nearest = std::ranges::max(own.first(known_));
      closeness.push_back(scale_ * (nearest - 1 - kJunkPenalty * (std::ranges::max(own) - nearest)));
    }
  }
}

TensorId Prototypes::add_to(GraphBuilder& graph, TensorId vector) const {
  const Shape shape{cosines_.outputs, cosines_.inputs};
  const auto in_halves = [&] {
    const TensorId halves = graph.values("prototypes", DType::Float16, shape,
                                         Bytes::own(io::transformed(cosines_.weights, float_to_float16)));
    return graph.apply(OpCode::Dequantize, {halves}, {}, DType::Float32);
  };
  const TensorId weights = in_float16_ ? in_halves() : graph.floats("prototypes", shape, cosines_.weights);
  const TensorId cosines =
      graph.fully_connected(graph.apply(OpCode::L2Normalization, {vector}), weights, kNoTensor);
  const TensorId nearest = graph.reduce(OpCode::ReduceMax, graph.slice(cosines, 1, 0, known_), 1, true);
  const TensorId lead_of_junk = graph.sub(graph.reduce(OpCode::ReduceMax, cosines, 1, true), nearest);
  const TensorId lowered = graph.sub(nearest, graph.mul(lead_of_junk, graph.scalar(kJunkPenalty)));
  return graph.mul(graph.sub(lowered, graph.scalar(1)), graph.scalar(scale_));
}

}  // namespace textlite::train
