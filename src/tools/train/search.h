#pragma once

#include "tools/train/design.h"

namespace textlite::train {

/// Chooses a design on held-out rows, one setting after another, and fits it to the whole corpus.
Trained train_classifier(Target& target, const SizeLimits& limits, FitContext context);

}  // namespace textlite::train
