#pragma once

#include <functional>
#include <memory>

#include "tools/train/character_features.h"
#include "tools/train/trainers.h"

// Choosing an n-gram model's hyperparameters on held-out rows.

namespace textlite::train {

/// The best settings for one kind of model.
struct Candidate {
  Hyperparameters settings;
  /// The folds' held-out rows, one fold after another, before calibration.
  HeldOut held_out;
  TemperatureScaling calibration;
  std::function<std::unique_ptr<NGramModel>(const Rows&)> fit;
};

/// All of it must outlive the Candidate.
struct SearchContext {
  CharacterTarget& target;
  const SizeLimits& limits;
  const FileParts& parts;
  const std::vector<Fold>& folds;
  const FitContext& fit;
};

/// Tunes one hyperparameter after another. Throws, naming the smallest size, if no model fits.
Candidate search_embeddings(const SearchContext& context);
/// Nothing if no index fits.
std::optional<Candidate> search_index(const SearchContext& context);

}  // namespace textlite::train
