#pragma once

#include <optional>
#include <string>

#include "device/base/bytes.h"
#include "tools/tune/parameters.h"

namespace textlite::tune {

/// Where one run of tuning keeps its state, so that the same command can resume. The file is named after all
/// that decides the run, so no other run takes it up.
class SavedState {
 public:
  /// With no folder, nothing is kept.
  SavedState(std::string folder, uint64_t fingerprint);

  const std::string& path() const { return path_; }
  /// Nothing if there is none. Throws ErrorCode::Damaged if it has changed since it was written.
  std::optional<Bytes> read() const;
  /// The file appears whole or not at all.
  void write(FunctionRef<void(WriteBytes)> contents) const;

 private:
  std::string folder_;
  std::string path_;
};

/// Removes the states in this folder, and the folder unless it holds something else.
void remove_saved_states(const std::string& folder);

/// Goes on from `hash`. It guards against accidents, not against forgery.
uint64_t hash_of(std::span<const uint8_t> bytes, uint64_t hash);

}  // namespace textlite::tune
