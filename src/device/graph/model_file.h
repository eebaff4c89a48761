#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "device/graph/graph.h"

namespace textlite {

struct NamedTensor {
  std::string name;
  TensorId tensor = kNoTensor;
};

struct Signature {
  std::string key;
  int32_t graph = 0;
  std::vector<NamedTensor> inputs;
  std::vector<NamedTensor> outputs;
};

struct NamedBytes {
  std::string name;
  Bytes bytes;
};

/// Everything in a .tflite file. Its constants, metadata and packed files are views, so a copy is cheap.
struct ModelFile {
  std::string description;
  std::vector<Graph> graphs;
  std::vector<Signature> signatures;
  std::vector<NamedBytes> metadata;
  /// The entries of the zip behind the model: vocabularies and labels.
  std::vector<NamedBytes> packed_files;
};

/// The first entry with this name, or null.
inline const Bytes* find_entry(const std::vector<NamedBytes>& entries, std::string_view name) {
  const auto found = std::ranges::find(entries, name, &NamedBytes::name);
  return found == entries.end() ? nullptr : &found->bytes;
}

/// Replaces the entries with this name by one.
inline void set_entry(std::vector<NamedBytes>& entries, std::string name, Bytes bytes) {
  std::erase_if(entries, [&](const NamedBytes& entry) { return entry.name == name; });
  entries.push_back({std::move(name), std::move(bytes)});
}

}  // namespace textlite
