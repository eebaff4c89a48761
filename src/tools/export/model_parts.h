#pragma once

#include "tools/export/convert.h"
#include "tools/export/lora.h"
#include "tools/export/sentence_modules.h"

namespace textlite::exporter {

/// All that a checkpoint's model is made of. An adapter brings some of it, and its base model the rest.
struct ModelParts {
  /// Holds the encoder's config, as the other parts and the request amend it, and the tokenizer.
  Checkpoint files;
  /// Holds the encoder's weights.
  Checkpoint base;
  std::optional<LoraAdapter> adapter;
  SentenceModules modules;

  /// `json` is an object, whose members replace the config's.
  void amend_config(std::string_view json) { files = files.with_config(files.config().updated(json)); }
  /// For a base model's labels, which are not those of the adapter's head.
  void forget_labels() { amend_config(R"({"id2label": null, "label2id": null, "problem_type": null})"); }
};

ModelParts open_model(const Checkpoint& checkpoint, const ExportRequest& request, Reporter& reporter);

/// Throws, naming it, if the folder holds what looks like a part of the model that `parts` leave out.
void refuse_stray_files(const Checkpoint& checkpoint, const ModelParts& parts, Task task);

}  // namespace textlite::exporter
