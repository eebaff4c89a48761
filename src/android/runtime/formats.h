#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace textlite::android {

struct AndroidFormat {
  /// The FlatBuffer's four letters.
  const char* identifier;
  std::string_view description;

  /// Whether the bytes start as such a file does. Nothing else is checked.
  bool marks(std::span<const uint8_t> file) const {
    return file.size() >= 8 && std::string_view(reinterpret_cast<const char*>(&file[4]), 4) == identifier;
  }
};

inline constexpr AndroidFormat kLanguageFile{"SM00", "an Android language identifier (lang_id.model)"};
/// The file inside a language identifier that holds its matrices.
inline constexpr AndroidFormat kLanguageNetworkFile{"NS00", "a language identifier's network"};
inline constexpr AndroidFormat kAnnotatorFile{"TC2 ", "an Android annotator (textclassifier.*.model)"};

inline bool looks_like_android_model(std::span<const uint8_t> file) {
  return kLanguageFile.marks(file) || kAnnotatorFile.marks(file);
}

}  // namespace textlite::android
