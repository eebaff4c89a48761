#include "device/graph/dtype.h"

#include <array>

#include "device/base/sizes.h"

namespace textlite {
namespace {

struct TypeFacts {
  std::string_view name;
  int bits;
};

constexpr std::array<TypeFacts, 19> kTypeFacts{{
    {"float32", 32}, {"float16", 16},     {"int32", 32},  {"uint8", 8},      {"int64", 64},
    {"string", 0},   {"bool", 8},         {"int16", 16},  {"complex64", 64}, {"int8", 8},
    {"float64", 64}, {"complex128", 128}, {"uint64", 64}, {"resource", 0},   {"variant", 0},
    {"uint32", 32},  {"uint16", 16},      {"int4", 4},    {"bfloat16", 16},
}};

TypeFacts facts_of(DType type) {
  const auto index = static_cast<size_t>(type);
  return index < kTypeFacts.size() ? kTypeFacts[index] : TypeFacts{"unknown", 0};
}

}  // namespace

std::string_view name_of(DType type) { return facts_of(type).name; }
int bits_of(DType type) { return facts_of(type).bits; }

size_t byte_size(DType type, int64_t count) { return checked_size((count * bits_of(type) + 7) / 8); }

}  // namespace textlite
