#pragma once

#include <array>
#include <cstdint>

namespace textlite::android {

/// The Unicode data that Android's language identifier is frozen to. A current database would give other
/// features: letter case is that of Unicode 6.3, and the ranges of scripts bridge unassigned code points.
class CharacterTables {
 public:
  /// Scripts have ICU's numbers.
  static constexpr uint8_t kUnknownScript = 103;
  static constexpr int kScriptCount = 198;

  static const CharacterTables& get();

  char32_t lower_case(char32_t code_point) const {
    return code_point < kDirect ? lower_case_[code_point] : search_lower_case(code_point);
  }
  uint8_t script(char32_t code_point) const {
    return code_point < kDirect ? scripts_[code_point] : search_script(code_point);
  }

 private:
  static constexpr char32_t kDirect = 0x10000;

  CharacterTables();
  static char32_t search_lower_case(char32_t code_point);
  static uint8_t search_script(char32_t code_point);

  std::array<char16_t, kDirect> lower_case_;
  std::array<uint8_t, kDirect> scripts_;
};

}  // namespace textlite::android
