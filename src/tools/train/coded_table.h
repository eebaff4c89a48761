#pragma once

#include <span>
#include <vector>

#include "device/base/thread_pool.h"
#include "device/ngrams/codebook.h"

namespace textlite::train {

/// An embedding table as it is stored: one byte for every `block` weights. A row of zeros stays exactly that.
struct CodedTable {
  static constexpr int32_t kEntries = 256;

  int32_t width = 0;
  int32_t block = 1;
  std::vector<uint8_t> codes;   // [rows, width / block]
  std::vector<float> codebook;  // [at most kEntries, block]

  int32_t codes_per_row() const { return width / block; }
  int32_t entries() const { return static_cast<int32_t>(codebook.size() / block); }
  int32_t rows() const { return static_cast<int32_t>(codes.size() / codes_per_row()); }
  ngrams::CodebookTable view() const { return {codes, codes_per_row(), codebook, block}; }
};

/// A block of 1 gives evenly spaced 8-bit values. 2, 4 and 8 give a codebook by k-means, which serves best
/// the rows with the highest `uses`.
CodedTable encode_table(std::span<const float> values, int32_t width, int32_t block,
                        std::span<const float> uses, ThreadPool& threads);

/// Codes anew the rows whose `uses` are above 0, by the codebook that k-means gave the table.
void encode_rows(std::span<const float> values, std::span<const float> uses, ThreadPool& threads,
                 CodedTable& table);

}  // namespace textlite::train
