#pragma once

#include "tools/export/text_model.h"

// Language models that rank a document by how likely they are to answer "yes" about it.

namespace textlite::exporter {

/// If the model is to be such a reranker, makes it a classifier with one score: a head of one row, which is
/// the difference of two rows of its output layer.
void add_answer_head(TextModel& model, WeightStore& weights);

/// Reads the tokenizer's chat template into `Manifest::pair_form`. It may only place the system message, the
/// query and the document, in that order, among fixed texts; any other is refused.
void read_chat_template(const Checkpoint& files, Manifest& manifest);

}  // namespace textlite::exporter
