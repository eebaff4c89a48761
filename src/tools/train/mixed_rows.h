#pragma once

#include "tools/train/corpus.h"

namespace textlite::train {

/// Appends texts of a few of the corpus's words, drawn at random, and fills `mixed_from`. The texts have no
/// labels yet. On its own training rows a teacher only repeats the labels, but on these it shows what each
/// word means to it.
void add_mixed_rows(Corpus& corpus, uint64_t seed, Reporter& reporter);

}  // namespace textlite::train
