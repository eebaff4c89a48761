#pragma once

#include <memory>

#include "tools/evaluate/score.h"

// The kinds of Scorer that count labels. `model` must outlive each.

namespace textlite::evaluate {

std::unique_ptr<Scorer> make_class_scorer(const Description& model);
std::unique_ptr<Scorer> make_multi_label_scorer(const Description& model);
std::unique_ptr<Scorer> make_entity_scorer(const Description& model);
/// For multiple choice and fill-mask, whose labels differ from row to row.
std::unique_ptr<Scorer> make_guess_scorer(const Description& model);

}  // namespace textlite::evaluate
