#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "device/base/output_file.h"

namespace textlite::io {

/// Writes a float32 matrix in NumPy's format, in constant memory.
class NpyWriter {
 public:
  explicit NpyWriter(const std::string& path) : file_(path), values_(path) {}

  /// An empty row is a missing one, and becomes NaN.
  void add(std::span<const float> row);
  /// Returns the file's size. Throws if no row had values.
  uint64_t commit();

  uint64_t rows() const { return rows_; }
  uint64_t missing_rows() const { return missing_rows_; }
  size_t columns() const { return columns_; }

 private:
  void write(std::span<const float> row);

  OutputFile file_;
  /// A draft that is never committed. The values wait here, since the header needs their count.
  OutputFile values_;
  std::string buffer_;
  uint64_t rows_ = 0;
  uint64_t written_rows_ = 0;
  uint64_t missing_rows_ = 0;
  size_t columns_ = 0;
};

}  // namespace textlite::io
