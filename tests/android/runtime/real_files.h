#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "device/base/mapped_file.h"

namespace textlite::android {

/// For tests on Android's own files and the original code's answers.
class RealFiles : public testing::Test {
 protected:
  using Cells = std::vector<std::string>;

  void SetUp() override {
    if (access("../shared", F_OK) != 0) GTEST_SKIP() << "the folder ../shared is absent";
  }

  static Bytes file(const std::string& name) { return map_file("../shared/models/android/" + name); }

  static Cells split(std::string_view text, char separator) {
    Cells cells(1);
    for (const char character : text)
      character == separator ? cells.push_back({}) : cells.back().push_back(character);
    return cells;
  }

  /// Without the header. The last cell has its escapes undone.
  static std::vector<Cells> rows_of(const std::string& name) {
    const Cells lines = split(file(name).text(), '\n');
    std::vector<Cells> rows;
    for (size_t line = 1; line + 1 < lines.size(); ++line) {
      Cells& cells = rows.emplace_back(split(lines[line], '\t'));
      cells.back() = unescaped(cells.back());
    }
    return rows;
  }

 private:
  static std::string unescaped(const std::string& text) {
    std::string bytes;
    for (size_t index = 0; index < text.size(); ++index) {
      if (text[index] != '\\') {
        bytes += text[index];
      } else if (const char kind = text[++index]; kind == 'x') {
        bytes += static_cast<char>(std::stoi(text.substr(index + 1, 2), nullptr, 16));
        index += 2;
      } else {
        bytes += kind == 't' ? '\t' : kind == 'n' ? '\n' : kind;
      }
    }
    return bytes;
  }
};

}  // namespace textlite::android
