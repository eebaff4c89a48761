#pragma once

#include <string>

#include "device/tasks/description.h"
#include "device/tasks/prediction.h"

namespace textlite::io {

/// The line that `run --json` prints for a prediction. Its offsets count code points.
std::string prediction_json(const Description& model, const Example& example, const Prediction& prediction);

}  // namespace textlite::io
