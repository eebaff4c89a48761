#pragma once

#include "tools/checkpoint/checkpoint.h"
#include "tools/export/request.h"

namespace textlite::exporter {

struct ExportedModel {
  /// Float32, with its manifest. Most weights are views of the checkpoint's files.
  ModelFile file;
  Manifest manifest;
  std::optional<TokenizerSpec> tokenizer;
  /// For the folder layout: the config, and the tokenizer's or the preprocessor's files.
  std::vector<NamedBytes> companions;
  /// The checkpoint's files that a companion differs from, and so must not be written over.
  std::vector<std::string> amended_files;
};

/// Refuses, by name, whatever in the checkpoint is not implemented.
ExportedModel convert(const Checkpoint& checkpoint, const ExportRequest& request, Reporter& reporter);

}  // namespace textlite::exporter
