#include "device/ngrams/codebook.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "device/base/error.h"
#include "device/base/short_vector.h"
#include "device/graph/dtype.h"

namespace textlite::ngrams {
namespace {

constexpr int kCodeCount = 256;
constexpr int kZeroCode = 128;

/// Some neighbouring codes of the rows that `ids` name.
struct CodeColumns {
  const uint8_t* codes;
  int64_t row_stride;
  std::span<const int32_t> ids;

  const uint8_t* row(int32_t id) const { return codes + id * row_stride; }
};

// The sizes are template arguments so that the sums stay in vector registers.

template <int Codes, int Block>
void sum_entries(const CodeColumns columns, const float* codebook, float* sums) {
  constexpr int kLanes = std::min(Block, 4);
  using Part = ShortVector<float, kLanes>;
  Part totals[Codes * Block / kLanes] = {};
  for (const int32_t id : columns.ids) {
    const uint8_t* codes = columns.row(id);
#pragma GCC unroll 8
    for (int i = 0; i < Codes * Block / kLanes; ++i) {
      Part part;
      std::memcpy(&part, codebook + size_t{codes[i * kLanes / Block]} * Block + i * kLanes % Block,
                  sizeof part);
      totals[i] += part;
    }
  }
  std::memcpy(sums, totals, sizeof totals);
}

/// Two entries of two floats fill one vector.
template <int Codes>
void sum_entry_pairs(const CodeColumns columns, const float* codebook, float* sums) {
  using Floats = ShortVector<float, 4>;
  using Entries = ShortVector<double, 2>;
  const auto entry = [codebook](uint8_t code) { return load_element<double>(codebook, code); };
  Floats totals[Codes / 2] = {};
  for (const int32_t id : columns.ids) {
    const uint8_t* codes = columns.row(id);
#pragma GCC unroll 8
    for (int i = 0; i < Codes / 2; ++i)
      totals[i] += std::bit_cast<Floats>(Entries{entry(codes[2 * i]), entry(codes[2 * i + 1])});
  }
  std::memcpy(sums, totals, sizeof totals);
}

template <int Codes>
void sum_codes(const CodeColumns columns, float step, float* sums) {
  constexpr size_t kRowsWithoutOverflow = 256;
  // Each 16-bit lane holds two codes; the even and the odd ones are summed apart.
  using Pairs = ShortVector<uint16_t, 8>;
  constexpr int kParts = (Codes + 15) / 16;
  std::array<int64_t, Codes> totals = {};
  for (size_t first = 0; first < columns.ids.size(); first += kRowsWithoutOverflow) {
    Pairs even[kParts] = {};
    Pairs odd[kParts] = {};
    for (const int32_t id :
         columns.ids.subspan(first, std::min(kRowsWithoutOverflow, columns.ids.size() - first))) {
#pragma GCC unroll 2
      for (int part = 0; part < kParts; ++part) {
        Pairs pairs = {};
        std::memcpy(&pairs, columns.row(id) + 16 * part, std::min(Codes, 16));
        even[part] += pairs & 0xFF;
        odd[part] += pairs >> 8;
      }
    }
    for (int i = 0; i < Codes; ++i) totals[i] += (i % 2 == 0 ? even : odd)[i / 16][i % 16 / 2];
  }
  const auto offset = kZeroCode * static_cast<int64_t>(columns.ids.size());
  for (int i = 0; i < Codes; ++i) sums[i] = step * static_cast<float>(totals[i] - offset);
}

/// Covers `count` codes with runs of `Codes`, then of half as many, and so on.
template <int Codes, typename Sum>
void in_runs(int64_t first, int64_t count, const Sum& sum) {
  for (; first + Codes <= count; first += Codes) sum(std::integral_constant<int, Codes>(), first);
  if constexpr (Codes > 1) in_runs<Codes / 2>(first, count, sum);
}

template <int Block>
void sum_blocks(const CodeColumns& all, const float* codebook, float* sums) {
  in_runs<32 / Block>(0, all.row_stride, [&](auto codes, int64_t first) {
    const CodeColumns run = {all.codes + first, all.row_stride, all.ids};
    if constexpr (Block == 2 && codes() > 1) {
      sum_entry_pairs<codes()>(run, codebook, sums + first * Block);
    } else {
      sum_entries<codes(), Block>(run, codebook, sums + first * Block);
    }
  });
}

void sum_any_blocks(const CodeColumns& all, const float* codebook, int64_t block, float* sums) {
  std::fill_n(sums, all.row_stride * block, 0.0F);
  for (const int32_t id : all.ids) {
    for (int64_t code = 0; code < all.row_stride; ++code) {
      const float* entry = codebook + all.row(id)[code] * block;
      for (int64_t i = 0; i < block; ++i) sums[code * block + i] += entry[i];
    }
  }
}

float even_step(std::span<const float> codebook) {
  if (codebook.size() != kCodeCount) return 0;
  const float step = codebook[kZeroCode + 1];
  for (int code = 0; code < kCodeCount; ++code) {
    if (codebook[code] != step * static_cast<float>(code - kZeroCode)) return 0;
  }
  return step;
}

}  // namespace

CodebookTable::CodebookTable(std::span<const uint8_t> codes, int64_t codes_per_row,
                             std::span<const float> codebook, int64_t block)
    : codes_(codes.data()), codebook_(codebook.data()), codes_per_row_(codes_per_row), block_(block) {
  if (codes.empty() || codebook.empty() || codes_per_row < 1 || block < 1 ||
      codes.size() % codes_per_row != 0 || codebook.size() % block != 0) {
    fail(ErrorCode::Damaged, "the codes and the codebook must be matrices that are not empty");
  }
  rows_ = static_cast<int64_t>(codes.size()) / codes_per_row;
  const size_t entries = codebook.size() / block;
  if (entries < kCodeCount && std::ranges::max(codes) >= entries) {
    fail(ErrorCode::Damaged, "code {} is past the codebook's {} entries", std::ranges::max(codes), entries);
  }
  if (block == 1) step_ = even_step(codebook);
}

void CodebookTable::sum_of_rows(std::span<const int32_t> ids, float* sum) const {
  const CodeColumns all = {codes_, codes_per_row_, ids};
  if (step_ != 0) {
    in_runs<32>(0, codes_per_row_, [&](auto codes, int64_t first) {
      sum_codes<codes()>({codes_ + first, codes_per_row_, all.ids}, step_, sum + first);
    });
  } else if (block_ == 2) {
    sum_blocks<2>(all, codebook_, sum);
  } else if (block_ == 4) {
    sum_blocks<4>(all, codebook_, sum);
  } else if (block_ == 8) {
    sum_blocks<8>(all, codebook_, sum);
  } else {
    sum_any_blocks(all, codebook_, block_, sum);
  }
}

void CodebookTable::mean_of_rows(std::span<const int32_t> ids, float* mean) const {
  size_t count = 0;
  for (; count < ids.size() && ids[count] != 0; ++count) {
    if (ids[count] < 0 || ids[count] >= rows_) {
      fail(ErrorCode::BadInput, "id {} is outside the table's {} rows", ids[count], rows_);
    }
    prefetch(codes_ + ids[count] * codes_per_row_);
  }
  sum_of_rows(ids.first(count), mean);
  const auto divisor = static_cast<float>(std::max<size_t>(count, 1));
  for (int64_t i = 0; i < columns(); ++i) mean[i] /= divisor;
}

}  // namespace textlite::ngrams
