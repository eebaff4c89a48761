#include "tools/languages/scripts.h"

#include <algorithm>

namespace textlite::languages {
namespace {

constexpr Script kGreek = 0x370;
constexpr Script kCyrillic = 0x400;
constexpr Script kArabic = 0x600;
constexpr Script kThai = 0xE00;
constexpr Script kLao = 0xE80;
constexpr Script kMyanmar = 0x1000;
constexpr Script kGeorgian = 0x10A0;
constexpr Script kHangul = 0x1100;
constexpr Script kEthiopic = 0x1200;
constexpr Script kKhmer = 0x1780;

struct ScriptRange {
  char32_t first;
  char32_t last;
  Script script;
};

/// Any other script is taken to fill a block of 128.
constexpr ScriptRange kScriptRanges[] = {
    {0, 0x36F, kLatin},          {0x370, 0x3FF, kGreek},      {0x400, 0x52F, kCyrillic},
    {0x530, 0x58F, 0x530},       {0x590, 0x5FF, 0x590},       {0x600, 0x6FF, kArabic},
    {0x750, 0x77F, kArabic},     {0x870, 0x8FF, kArabic},     {0xF00, 0xFFF, 0xF00},
    {0x1000, 0x109F, kMyanmar},  {0x10A0, 0x10FF, kGeorgian}, {0x1100, 0x11FF, kHangul},
    {0x1200, 0x139F, kEthiopic}, {0x13A0, 0x13FF, 0x13A0},    {0x1400, 0x167F, 0x1400},
    {0x1D00, 0x1EFF, kLatin},    {0x1F00, 0x1FFF, kGreek},    {0x2C60, 0x2C7F, kLatin},
    {0x2D00, 0x2D2F, kGeorgian}, {0x3131, 0x318E, kHangul},   {0x3005, 0x9FFF, kHan},
    {0xA000, 0xA4CF, 0xA000},    {0xA500, 0xA63F, 0xA500},    {0xA640, 0xA69F, kCyrillic},
    {0xA720, 0xA7FF, kLatin},    {0xAC00, 0xD7FF, kHangul},   {0xF900, 0xFAFF, kHan},
    {0x20000, 0x3FFFF, kHan}};

}  // namespace

Script script_of(char32_t letter) {
  for (const ScriptRange& range : kScriptRanges) {
    if (letter >= range.first && letter <= range.last) return range.script;
  }
  return letter / 128 * 128;
}

Script script_of(std::u32string_view word) {
  // Boyer and Moore's vote.
  Script leader = kLatin;
  size_t lead = 0;
  for (const char32_t letter : word) {
    const Script script = script_of(letter);
    if (lead == 0) leader = script;
    lead = script == leader ? lead + 1 : lead - 1;
  }
  return leader;
}

float words_per_letter(Script script) {
  return script == kHan || script == kThai || script == kLao || script == kMyanmar || script == kKhmer ? 0.15F
                                                                                                       : 0;
}

}  // namespace textlite::languages
