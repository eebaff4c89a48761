#pragma once

#include <string>

#include "device/base/bytes.h"

namespace textlite {

/// Maps the model that a user named. An export's folder stands for the model inside it.
Bytes map_model_file(const std::string& path);

}  // namespace textlite
