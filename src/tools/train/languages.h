#pragma once

#include "tools/train/design.h"

namespace textlite::train {

/// A language identifier from sentences that are labelled with their languages. It takes every language to
/// be equally likely, and adds to the corpus the label "und", for texts that have none.
Trained train_language_identifier(Corpus& corpus, const SizeLimits& limits, ThreadPool& threads,
                                  uint64_t seed, Reporter& reporter);

}  // namespace textlite::train
