#pragma once

#include "tools/train/trainers.h"

// The tasks that only a tuned encoder does, and whose head is tuned with it: pairs, regression and tagging.

namespace textlite::train {

struct TaggedCorpus {
  /// The texts, with no labels. `names` are the tags, in BIO.
  Corpus corpus;
  /// With their words and tags.
  std::vector<io::Row> rows;
};

TaggedCorpus read_tagged_corpus(const std::string& path, const io::ReadOptions& options, Reporter& reporter);

Trained train_tagger(const TaggedCorpus& tagged, const EncoderOptions& options, const TuningOptions& tuning,
                     const FitContext& context);

/// For a corpus of pairs, or of scores, or both.
Trained train_scorer(const EncoderOptions& options, const TuningOptions& tuning, const FitContext& context);

}  // namespace textlite::train
