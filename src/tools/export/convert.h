#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "device/tasks/manifest.h"
#include "tools/checkpoint/checkpoint.h"

namespace textlite::exporter {

enum class Layout {
  /// One file for an app: int32 inputs, and scores or an embedding out.
  File,
  /// As Optimum's exporter wrote it: int64 inputs, and the model's raw outputs.
  Folder,
};

/// What is absent comes from the checkpoint.
struct ExportRequest {
  Layout layout = Layout::File;
  /// What the file records as its origin.
  std::string source;
  std::optional<Task> task;
  /// The folder or hub name of the model that an adapter was trained on.
  std::string base;
  /// Names for a classifier's outputs, in their order.
  std::vector<std::string> labels;
  std::optional<int32_t> batch_size;

  std::optional<int32_t> sequence_length;
  /// Without a `sequence_length`, fixes the length at the one that is stored.
  bool fix_length = false;
  std::optional<int32_t> choice_count;
  std::optional<int32_t> pad_id;

  /// For an embedder.
  std::optional<Pooling> pooling;
  std::optional<int32_t> dimensions;
  /// Distils a static embedder from it, on so many threads. `prepare_teacher` may make the model quicker
  /// first.
  bool is_static = false;
  int threads = 0;
  std::function<ModelFile(ModelFile)> prepare_teacher;

  std::optional<int32_t> width;
  std::optional<int32_t> height;
  std::optional<int32_t> channels;
};

struct ExportedModel {
  /// Float32, with its manifest. Most weights are views of the checkpoint's files.
  ModelFile file;
  Manifest manifest;
  /// For the folder layout: the config, and the tokenizer's or the preprocessor's files.
  std::vector<NamedBytes> companions;
  /// The checkpoint's files that a companion differs from, and so must not be written over.
  std::vector<std::string> amended_files;
};

/// Refuses, by name, whatever in the checkpoint is not implemented.
ExportedModel convert(const Checkpoint& checkpoint, const ExportRequest& request, Reporter& reporter);

}  // namespace textlite::exporter
