// Prints one core's peak arithmetic rate as JSON, from loops that touch nothing but registers.
#include <algorithm>
#include <chrono>
#include <cstdio>

namespace {

constexpr long kRounds = 200'000;
constexpr int kChains = 12;

// Twelve independent chains hide each instruction's latency. 256 bits serve AVX2 too.
#define CHAINS(step) \
  step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9) step(10) step(11)
#define FLOAT_256(n) "vfmadd231ps %ymm14, %ymm15, %ymm" #n "\n"
#define FLOAT_512(n) "vfmadd231ps %zmm14, %zmm15, %zmm" #n "\n"
#define INT8_512(n) "vpdpbusd %zmm14, %zmm15, %zmm" #n "\n"

/// Billions of operations a second, a multiplication and an addition being two.
template <typename Round>
double best_rate(int products_in_instruction, Round round) {
  double best = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    asm volatile("vzeroall");
    for (long i = 0; i < kRounds; ++i) round();
    asm volatile("vzeroall");
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * products_in_instruction * kChains * kRounds / time.count());
  }
  return best;
}

}  // namespace

int main() {
  double float32 = best_rate(8, [] { asm volatile(CHAINS(FLOAT_256)); });
  double int8 = 2 * float32;  // without VNNI, products are 16 bits wide
  if (__builtin_cpu_supports("avx512vnni")) {
    float32 = std::max(float32, best_rate(16, [] { asm volatile(CHAINS(FLOAT_512)); }));
    int8 = best_rate(64, [] { asm volatile(CHAINS(INT8_512)); });
  }
  std::printf("{\"float32\": %.1f, \"int8\": %.1f}\n", float32, int8);
}
