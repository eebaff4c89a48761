#pragma once

#include "tools/train/design.h"

namespace textlite::train {

/// `embeddings` has a row for each text of the corpus. Chooses the head's shape and length of training on
/// held-out rows, then fits it to all. The result is `encoder`, whose one output was the embedding, with
/// the head's scores for that. The head has a hidden layer only if that fits `max_bytes`.
Trained train_encoder_head(ModelFile encoder, std::vector<float> embeddings, int64_t max_bytes,
                           const FitContext& context);

}  // namespace textlite::train
