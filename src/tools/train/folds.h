#pragma once

#include "tools/train/corpus.h"

namespace textlite::train {

struct Fold {
  Rows training;
  Rows held_out;
};

/// Holds out a share of every label: once for a large corpus, and up to five times over for a small one. A
/// text's repeats and fragments never train a model that is scored on it. There is always a fold, but it
/// holds nothing out if no label has two different texts.
std::vector<Fold> make_folds(const Corpus& corpus, uint64_t seed, Reporter& reporter);

}  // namespace textlite::train
