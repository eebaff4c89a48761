#include "device/graph/window.h"

#include <algorithm>

#include "device/base/error.h"

namespace textlite {
namespace {

WindowAxis slide_window(int64_t input, int64_t filter, int64_t stride, int64_t dilation, Padding padding) {
  if (filter < 1 || stride < 1 || dilation < 1) {
    fail(ErrorCode::Damaged, "the filter size ({}), stride ({}) and dilation ({}) must be positive", filter,
         stride, dilation);
  }
  const int64_t reach = (filter - 1) * dilation + 1;
  const int64_t starts = padding == Padding::Same ? input : std::max<int64_t>(input - reach + 1, 0);
  const int64_t output = (starts + stride - 1) / stride;
  // An odd amount of padding puts its extra position at the end.
  const int64_t total_padding = std::max<int64_t>((output - 1) * stride + reach - input, 0);
  return {input, filter, stride, dilation, output, total_padding / 2};
}

int64_t taps_before(const WindowAxis& axis, int64_t output_position, int64_t input_position) {
  const int64_t distance = input_position - axis.position(output_position, 0);
  return std::clamp<int64_t>((distance + axis.dilation - 1) / axis.dilation, 0, axis.filter);
}

}  // namespace

int64_t WindowAxis::first_tap(int64_t output_position) const {
  return taps_before(*this, output_position, 0);
}

int64_t WindowAxis::end_tap(int64_t output_position) const {
  return taps_before(*this, output_position, input);
}

Window window_over(const Shape& image, int32_t filter_height, int32_t filter_width, const Options& options) {
  if (options.padding != Padding::Same && options.padding != Padding::Valid) {
    fail(ErrorCode::Damaged, "padding {} is neither SAME nor VALID", static_cast<int>(options.padding));
  }
  return {
      slide_window(image[1], filter_height, options.stride_height, options.dilation_height, options.padding),
      slide_window(image[2], filter_width, options.stride_width, options.dilation_width, options.padding)};
}

}  // namespace textlite
