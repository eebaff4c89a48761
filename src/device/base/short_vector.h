#pragma once

#include <cstddef>
#include <type_traits>

// ShortVector<T, N> is a few numbers with arithmetic on all of them at once, for any instruction set. A
// comparison sets every bit of the lanes where it holds. Outside the kernels, use it and `prefetch` in place
// of GCC's extensions, which MSVC lacks.
namespace textlite {

#if (defined(__GNUC__) || defined(__clang__)) && !defined(TEXTLITE_PLAIN_VECTORS)

template <typename T, int N>
struct BuiltInVector {
  using Type [[gnu::vector_size(N * sizeof(T))]] = T;
};
template <typename T, int N>
using ShortVector = typename BuiltInVector<T, N>::Type;

template <typename Vector>
Vector lesser_lanes(Vector a, Vector b) {
  return a < b ? a : b;
}

inline void prefetch(const void* address) { __builtin_prefetch(address); }

#else

template <typename T, int N>
struct ShortVector {
  T lanes[N];

  T& operator[](size_t lane) { return lanes[lane]; }
  const T& operator[](size_t lane) const { return lanes[lane]; }

  template <typename Function>
  ShortVector zip(const ShortVector& other, Function function) const {
    ShortVector result;
    for (int lane = 0; lane < N; ++lane) result[lane] = static_cast<T>(function(lanes[lane], other[lane]));
    return result;
  }
  template <typename Function>
  ShortVector zip(T number, Function function) const {
    ShortVector result;
    for (int lane = 0; lane < N; ++lane) result[lane] = static_cast<T>(function(lanes[lane], number));
    return result;
  }

  // The right side is a vector or a number.
  ShortVector operator+(const auto& right) const {
    return zip(right, [](T a, T b) { return a + b; });
  }
  ShortVector operator-(const auto& right) const {
    return zip(right, [](T a, T b) { return a - b; });
  }
  ShortVector operator*(const auto& right) const {
    return zip(right, [](T a, T b) { return a * b; });
  }
  ShortVector operator&(const auto& right) const {
    return zip(right, [](auto a, auto b) { return a & b; });
  }
  ShortVector operator|(const auto& right) const {
    return zip(right, [](auto a, auto b) { return a | b; });
  }
  ShortVector operator>>(const auto& right) const {
    return zip(right, [](auto a, auto b) { return a >> b; });
  }
  ShortVector operator<(const auto& right) const {
    static_assert(std::is_integral_v<T>);
    return zip(right, [](T a, T b) { return a < b ? -1 : 0; });
  }
  ShortVector operator~() const {
    return zip(*this, [](auto a, auto) { return ~a; });
  }
  ShortVector& operator+=(const auto& right) { return *this = *this + right; }
};

template <typename T, int N>
ShortVector<T, N> lesser_lanes(ShortVector<T, N> left, ShortVector<T, N> right) {
  return left.zip(right, [](T a, T b) { return a < b ? a : b; });
}

inline void prefetch(const void* /*address*/) {}

#endif

}  // namespace textlite
