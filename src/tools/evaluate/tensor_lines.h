#pragma once

#include <span>
#include <string>

#include "device/base/function_ref.h"
#include "device/tasks/description.h"
#include "device/tasks/prediction.h"

namespace textlite::evaluate {

/// Streams a file of JSON objects, `{"input name": nested array}`, as examples that hold tensors. "-" is
/// standard input. A line goes to each signature that it fits, and must fit one. `content` is read in place
/// of the file.
void read_tensor_lines(const std::string& path, std::span<const Description> signatures,
                       FunctionRef<void(size_t signature, Example&&)> receive,
                       const std::string* content = nullptr);

}  // namespace textlite::evaluate
