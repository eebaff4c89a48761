#include "tools/io/npy_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "device/base/error.h"

namespace textlite::io {
namespace {

constexpr size_t kNpyBytesAtOnce = 1 << 20;

std::string npy_header(uint64_t rows, size_t columns) {
  // With the ten bytes before it, a multiple of 64.
  constexpr char kDescriptionBytes = 118;
  const std::string description =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  return fmt::format("\x93NUMPY\x01{0}{1}{0}{2:<{3}}\n", '\0', kDescriptionBytes, description,
                     kDescriptionBytes - 1);
}

}  // namespace

void NpyWriter::write(std::span<const float> row) {
  buffer_.append(reinterpret_cast<const char*>(row.data()), row.size_bytes());
  ++written_rows_;
  if (buffer_.size() >= kNpyBytesAtOnce) values_.write(std::exchange(buffer_, {}));
}

void NpyWriter::add(std::span<const float> row) {
  ++rows_;
  missing_rows_ += row.empty();
  if (columns_ == 0) columns_ = row.size();
  if (columns_ == 0) return;  // until a row tells the width
  if (!row.empty() && row.size() != columns_) {
    fail(ErrorCode::Unsupported,
         "the model gave vectors of {} and of {} values, which make no matrix; use --json", columns_,
         row.size());
  }
  while (written_rows_ + (row.empty() ? 0 : 1) < rows_) write(std::vector<float>(columns_, NAN));
  if (!row.empty()) write(row);
}

uint64_t NpyWriter::commit() {
  if (columns_ == 0)
    fail(ErrorCode::BadInput, "there is no text to embed, so {} was not written", file_.path());
  values_.write(buffer_);
  file_.write(npy_header(rows_, columns_));
  const Bytes values = values_.read_back();
  for (size_t start = 0; start < values.size(); start += kNpyBytesAtOnce) {
    const Bytes part = values.slice(start, std::min(kNpyBytesAtOnce, values.size() - start));
    file_.write(part.view());
    part.release_pages();
  }
  file_.commit();
  return file_.size();
}

}  // namespace textlite::io
