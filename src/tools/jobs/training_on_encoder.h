#pragma once

#include "tools/jobs/training.h"
#include "tools/train/design.h"

namespace textlite::jobs {

/// Exports and quantizes the encoder, and trains a head on the embeddings that it then gives.
train::Trained train_on_encoder(const TrainOptions& options, const train::Corpus& corpus, ThreadPool& threads,
                                Reporter& reporter);

}  // namespace textlite::jobs
