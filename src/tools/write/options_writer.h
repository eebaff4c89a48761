#pragma once

#include "device/graph/graph.h"

namespace flatbuffers {
class FlatBufferBuilder;
}

namespace textlite {

struct WrittenOptions {
  /// 0 if the operator has no options.
  uint8_t tag = 0;
  bool second_union = false;
  /// The table's offset in the builder.
  uint32_t table = 0;
};

/// Throws ErrorCode::Unsupported if an unknown operator's options could not be kept whole.
WrittenOptions write_options(const Operator& op, flatbuffers::FlatBufferBuilder& builder);

}  // namespace textlite
