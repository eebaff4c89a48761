#include "tools/checkpoint/weights.h"

#include <cstring>

#include "device/base/error.h"
#include "device/base/half.h"
#include "tools/checkpoint/config.h"

namespace textlite {
namespace {

template <typename Stored, typename Convert>
Bytes widen_weight(const Bytes& data, Convert convert) {
  std::vector<float> values(data.size() / sizeof(Stored));
  for (size_t index = 0; index < values.size(); ++index) {
    Stored stored;
    std::memcpy(&stored, data.data() + index * sizeof(Stored), sizeof(Stored));
    values[index] = convert(stored);
  }
  data.release_pages();
  return Bytes::own(std::move(values));
}

constexpr uint64_t kMaxSafetensorsHeader = 100'000'000;  // the format's own limit

DType safetensors_type(const std::string& name) {
  static constexpr std::pair<std::string_view, DType> kTypes[] = {
      {"F32", DType::Float32}, {"F16", DType::Float16}, {"BF16", DType::BFloat16}, {"F64", DType::Float64},
      {"I64", DType::Int64},   {"I32", DType::Int32},   {"I16", DType::Int16},     {"I8", DType::Int8},
      {"U64", DType::UInt64},  {"U32", DType::UInt32},  {"U16", DType::UInt16},    {"U8", DType::UInt8},
      {"BOOL", DType::Bool}};
  for (const auto& [spelling, type] : kTypes) {
    if (spelling == name) return type;
  }
  fail(ErrorCode::Unsupported, "its type is {}; save the model in float32, float16 or bfloat16", name);
}

Weight read_safetensor(const Config& entry, const Bytes& data) {
  Weight weight{.type = safetensors_type(entry.text("dtype"))};
  for (const Config& dimension : entry.at("shape").items()) weight.shape.push_back(dimension.as_integer());
  const std::vector<Config> offsets = entry.at("data_offsets").items();
  if (offsets.size() != 2) fail(ErrorCode::Damaged, "it needs two offsets; download the file again");
  const auto begin = static_cast<uint64_t>(offsets[0].as_integer());
  const auto end = static_cast<uint64_t>(offsets[1].as_integer());
  if (end > data.size()) fail(ErrorCode::Damaged, "the file is cut short; download or copy it again");
  if (end - begin != byte_size(weight.type, weight.shape.count())) {
    fail(ErrorCode::Damaged, "its offsets do not fit a {} tensor of shape {}; download the file again",
         name_of(weight.type), weight.shape.to_string());
  }
  weight.data = data.slice(begin, end - begin);
  return weight;
}

}  // namespace

Bytes Weight::to_float32() const {
  switch (type) {
    case DType::Float32: {
      Bytes aligned = data.aligned(alignof(float));
      if (aligned.data() != data.data()) data.release_pages();
      return aligned;
    }
    case DType::Float16:
      return widen_weight<uint16_t>(data, [](uint16_t bits) { return float16_to_float(bits); });
    case DType::BFloat16:
      return widen_weight<uint16_t>(data, [](uint16_t bits) { return bfloat16_to_float(bits); });
    case DType::Float64:
      return widen_weight<double>(data, [](double value) { return static_cast<float>(value); });
    default:
      fail(ErrorCode::Unsupported, "its type is {}; export the float checkpoint that it was made from",
           name_of(type));
  }
}

std::vector<float> Weight::floats() const {
  const Bytes bytes = to_float32();
  std::vector<float> values(bytes.as<float>().begin(), bytes.as<float>().end());
  bytes.release_pages();
  return values;
}

Weights read_safetensors(const Bytes& file) {
  uint64_t header_size = 0;
  if (file.size() >= sizeof header_size) std::memcpy(&header_size, file.data(), sizeof header_size);
  if (header_size == 0 || header_size > kMaxSafetensorsHeader ||
      header_size > file.size() - sizeof header_size) {
    fail(ErrorCode::Damaged, "this is not a safetensors file, or it is cut short; download or copy it again");
  }
  const Config header = Config::parse(file.slice(sizeof header_size, header_size).text(), "the header");
  const size_t start = sizeof header_size + header_size;
  const Bytes data = file.slice(start, file.size() - start);

  Weights weights;
  uint64_t total_bytes = 0;
  for (const std::string& name : header.keys()) {
    if (name == "__metadata__") continue;
    weights[name] = in_context("weight " + name, [&] { return read_safetensor(header.at(name), data); });
    total_bytes += weights[name].data.size();
  }
  if (total_bytes > data.size()) fail(ErrorCode::Damaged, "its weights overlap; download the file again");
  return weights;
}

}  // namespace textlite
