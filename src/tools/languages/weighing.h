#pragma once

#include "tools/languages/tables.h"

// How the words of a text add up to its scores.

namespace textlite::languages {

/// Sets all that does not depend on the network: the classes, their priors, and what a stray word costs.
void fill_class_tables(const TrainingWords& vocabulary, WordTables& tables);

/// A language without a word list shows the network fewer words, and so would lose its rare ones to
/// neighbours.
void make_up_for_lacking_lists(const TrainingWords& vocabulary, WordTables& tables);

/// Sets the temperature, and the levels of doubt, by words, pairs and sentences of held-out rows.
void calibrate(const train::Corpus& corpus, const train::Rows& held_out, train::Random& random,
               WordTables& tables);

}  // namespace textlite::languages
