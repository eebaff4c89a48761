#include "tools/tune/parameters.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/base/error.h"
#include "device/kernels/kernel_table.h"

namespace textlite::tune {
namespace {

/// A run of weights, short enough to stay in the cache from one pass over it to the next.
struct WeightRun {
  Parameter* parameter;
  size_t first_value;
  size_t first_moment;
  size_t count;
};

std::vector<WeightRun> take_runs_to_move(std::span<Parameter> parameters) {
  constexpr size_t kRunLength = 1 << 14;
  std::vector<WeightRun> runs;
  for (Parameter& parameter : parameters) {
    const size_t width = parameter.row_width;
    for (size_t first = 0; width == 0 && first < parameter.values.size(); first += kRunLength)
      runs.push_back({&parameter, first, first, std::min(kRunLength, parameter.values.size() - first)});
    std::vector<int32_t>& rows = parameter.read_rows;
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    for (const int32_t row : rows)
      runs.push_back({&parameter, row * width, parameter.place_of_row[row] * width, width});
    rows.clear();
  }
  return runs;
}

void scale_in_place(float* values, float factor, size_t count) {
  kernels::elementwise().binary(kernels::Binary::Mul, kernels::Broadcast::Right, values, &factor, values,
                                count);
}

template <typename T>
std::span<const uint8_t> bytes_of(const T* values, size_t count) {
  return {reinterpret_cast<const uint8_t*>(values), count * sizeof(T)};
}

template <typename T>
void take_values(Bytes& bytes, T* values, size_t count) {
  const Bytes taken = bytes.slice(size_t{0}, count * sizeof(T));
  std::ranges::copy(taken.view(), reinterpret_cast<uint8_t*>(values));
  bytes = bytes.slice(taken.size(), bytes.size() - taken.size());
}

}  // namespace

Parameter::Parameter(TensorId id, const Tensor& constant, bool is_table)
    : tensor(id),
      original(constant.data),
      values(original.as<float>().begin(), original.as<float>().end()),
      is_matrix(constant.shape.rank() > 1),
      row_width(is_table ? constant.shape[1] : 0),
      place_of_row(is_table ? constant.shape[0] : 0, -1),
      gradient(is_table ? 0 : values.size()),
      means(gradient),
      squares(gradient) {
  original.release_pages();
}

float* Parameter::gradient_of_row(int32_t row) {
  if (place_of_row[row] < 0) {
    place_of_row[row] = static_cast<int32_t>(known_rows.size());
    known_rows.push_back(row);
    for (std::vector<float>* each : {&gradient, &means, &squares})
      each->resize(known_rows.size() * row_width);
  }
  read_rows.push_back(row);
  return &gradient[place_of_row[row] * row_width];
}

bool adamw_step(std::span<Parameter> parameters, int64_t step, const AdamSettings& settings,
                ThreadPool& threads) {
  // Scaling the gradients by this gives the kernel's Adam the usual epsilon.
  constexpr double kToKernelScale = kernels::kAdamEpsilon / 1e-8;
  const kernels::KernelTable& table = kernels::active_kernels();
  const std::vector<WeightRun> runs = take_runs_to_move(parameters);
  std::vector<double> squares(runs.size());
  threads.for_each(std::ssize(runs), [&](int64_t index, int) {
    const float* const gradient = &runs[index].parameter->gradient[runs[index].first_moment];
    squares[index] = table.elementwise.dot(gradient, gradient, runs[index].count);
  });
  const double norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
  if (!std::isfinite(norm)) return false;

  const auto scale =
      static_cast<float>(kToKernelScale * (norm > settings.max_norm ? settings.max_norm / norm : 1));
  const auto steps = static_cast<double>(step);
  const auto correction = static_cast<float>(std::sqrt(1 - std::pow(kernels::kAdamSquareDecay, steps)) /
                                             (1 - std::pow(kernels::kAdamMeanDecay, steps)));
  threads.for_each(std::ssize(runs), [&](int64_t index, int) {
    const WeightRun& run = runs[index];
    Parameter& parameter = *run.parameter;
    float* const values = &parameter.values[run.first_value];
    float* const gradient = &parameter.gradient[run.first_moment];
    const float rate = settings.rate * parameter.rate_factor;
    if (parameter.is_matrix && parameter.row_width == 0)
      scale_in_place(values, 1 - rate * settings.weight_decay, run.count);
    scale_in_place(gradient, scale, run.count);
    table.learning.adam_step(
        {values, &parameter.means[run.first_moment], &parameter.squares[run.first_moment], run.count},
        gradient, rate * correction);
    std::fill_n(gradient, run.count, 0.0F);
  });
  return true;
}

void reset(std::span<Parameter> parameters) {
  for (Parameter& parameter : parameters) {
    std::ranges::copy(parameter.original.as<float>(), parameter.values.begin());
    parameter.original.release_pages();
    parameter.known_rows.clear();
    parameter.read_rows.clear();
    std::ranges::fill(parameter.place_of_row, -1);
    for (std::vector<float>* each : {&parameter.gradient, &parameter.means, &parameter.squares})
      each->assign(parameter.row_width == 0 ? parameter.values.size() : 0, 0);
  }
}

void save_parameters(std::span<const Parameter> parameters, Moments moments, WriteBytes write) {
  for (const Parameter& parameter : parameters) {
    const size_t width = parameter.row_width;
    const uint64_t rows = parameter.known_rows.size();
    write(bytes_of(&rows, 1));
    write(bytes_of(parameter.known_rows.data(), parameter.known_rows.size()));
    if (width == 0) write(bytes_of(parameter.values.data(), parameter.values.size()));
    for (const int32_t row : parameter.known_rows) write(bytes_of(&parameter.values[row * width], width));
    if (moments == Moments::Without) continue;
    write(bytes_of(parameter.means.data(), parameter.means.size()));
    write(bytes_of(parameter.squares.data(), parameter.squares.size()));
  }
}

void load_parameters(std::span<Parameter> parameters, Moments moments, Bytes& bytes) {
  reset(parameters);
  for (Parameter& parameter : parameters) {
    const size_t width = parameter.row_width;
    uint64_t rows = 0;
    take_values(bytes, &rows, 1);
    for (; rows > 0; --rows) {
      int32_t row = 0;
      take_values(bytes, &row, 1);
      if (row < 0 || row >= std::ssize(parameter.place_of_row))
        fail(ErrorCode::Damaged, "there is no row {}", row);
      parameter.gradient_of_row(row);
    }
    parameter.read_rows.clear();
    if (width == 0) take_values(bytes, parameter.values.data(), parameter.values.size());
    for (const int32_t row : parameter.known_rows) take_values(bytes, &parameter.values[row * width], width);
    if (moments == Moments::Without) continue;
    take_values(bytes, parameter.means.data(), parameter.means.size());
    take_values(bytes, parameter.squares.data(), parameter.squares.size());
  }
}

}  // namespace textlite::tune
