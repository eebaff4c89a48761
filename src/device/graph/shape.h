#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace textlite {

inline constexpr int kMaxRank = 8;
/// Lower where addresses have 32 bits, so that a count times the size of any element fits a size_t.
inline constexpr int64_t kMaxElements = (int64_t{1} << (sizeof(void*) == 4 ? 28 : 31)) - 1;

/// Dimensions, held inline so that running a model allocates nothing.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int32_t> dimensions) : Shape(std::span(dimensions.begin(), dimensions.end())) {}
  explicit Shape(std::span<const int32_t> dimensions);

  int rank() const { return rank_; }
  /// A negative axis counts from the end. The caller checks the rank.
  int32_t operator[](int axis) const { return dimensions_[axis < 0 ? axis + rank_ : axis]; }
  int32_t& operator[](int axis) { return dimensions_[axis < 0 ? axis + rank_ : axis]; }
  const int32_t* begin() const { return dimensions_.data(); }
  const int32_t* end() const { return dimensions_.data() + rank_; }

  /// Throws past kMaxRank, or if the dimension does not fit 32 bits.
  void push_back(int64_t dimension);

  /// The product of the dimensions. Throws if one is negative, or past kMaxElements.
  int64_t count() const { return count(0, rank_); }
  int64_t count(int first_axis, int end_axis) const;

  /// "[1, 128]"
  std::string to_string() const;

  bool operator==(const Shape& other) const = default;

 private:
  std::array<int32_t, kMaxRank> dimensions_{};
  int rank_ = 0;
};

}  // namespace textlite
