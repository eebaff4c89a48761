#include "tools/checkpoint/weights.h"

#include <cstring>

#include "device/base/error.h"
#include "device/base/half.h"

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

}  // namespace textlite
