#include "tools/io/image_file.h"

#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "device/base/error.h"
#include "device/base/mapped_file.h"

// Both libraries report an error by longjmp. So each decoder is an object that owns all the memory, and the
// function that calls setjmp has no local with a destructor.

namespace textlite::io {
namespace {

constexpr int64_t kMaxPicturePixels = int64_t{1} << 27;

void allocate_picture(Image& image, int64_t width, int64_t height, int channels) {
  if (width * height > kMaxPicturePixels) {
    fail(ErrorCode::TooLarge, "the picture has {} x {} pixels, more than the limit of {}; shrink it", width,
         height, kMaxPicturePixels);
  }
  image.width = static_cast<int32_t>(width);
  image.height = static_cast<int32_t>(height);
  image.pixels.resize(width * height * channels);
}

/// The orientation, from 1 (upright) to 8, in the TIFF structure of an EXIF block.
uint32_t exif_orientation(std::string_view tiff) {
  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr size_t kEntryBytes = 12;
  const auto number = [&](size_t offset, size_t bytes) {
    uint32_t value = 0;
    for (size_t index = 0; index < bytes && offset + bytes <= tiff.size(); ++index) {
      value = value << 8 |
              static_cast<uint8_t>(tiff[offset + (tiff.starts_with("II") ? bytes - 1 - index : index)]);
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t entry = 0; entry < number(directory, 2); ++entry) {
    const size_t offset = directory + 2 + entry * kEntryBytes;
    if (number(offset, 2) == kOrientationTag) return number(offset + 8, 2);
  }
  return 1;
}

Image turned_upright(Image image, uint32_t orientation) {
  if (orientation < 2 || orientation > 8) return image;
  const bool swaps_axes = orientation >= 5;
  const bool mirrors_columns = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirrors_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image upright{swaps_axes ? image.height : image.width, swaps_axes ? image.width : image.height};
  upright.pixels.reserve(image.pixels.size());
  for (int64_t y = 0; y < upright.height; ++y) {
    for (int64_t x = 0; x < upright.width; ++x) {
      int64_t column = swaps_axes ? y : x;
      int64_t row = swaps_axes ? x : y;
      if (mirrors_columns) column = image.width - 1 - column;
      if (mirrors_rows) row = image.height - 1 - row;
      const uint8_t* pixel = &image.pixels[(row * image.width + column) * Image::kChannels];
      upright.pixels.insert(upright.pixels.end(), pixel, pixel + Image::kChannels);
    }
  }
  return upright;
}

/// JPEG files store each ink inverted, so a colour is the product of its own value and black's.
void convert_inks_to_rgb(Image& image) {
  const size_t count = image.pixels.size() / 4;
  for (size_t pixel = 0; pixel < count; ++pixel) {
    const int black = image.pixels[pixel * 4 + 3];
    for (int channel = 0; channel < Image::kChannels; ++channel) {
      image.pixels[pixel * Image::kChannels + channel] =
          (image.pixels[pixel * 4 + channel] * black + 127) / 255;
    }
  }
  image.pixels.resize(count * Image::kChannels);
}

class JpegDecoder {
 public:
  ~JpegDecoder() { jpeg_destroy_decompress(&state_); }

  Image decode(const Bytes& file) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = [](j_common_ptr state, int /*level*/) {
      if (state->err->msg_code == JWRN_JPEG_EOF) give_up(state);
    };
    if (setjmp(on_error_) != 0) {
      errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), message_.data());
      fail(ErrorCode::BadInput, "the JPEG file cannot be read ({}); save or download it again",
           message_.data());
    }
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, file.data(), file.size());
    jpeg_save_markers(&state_, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&state_, TRUE);
    read_pixels();
    return turned_upright(std::move(image_), orientation());
  }

 private:
  static void give_up(j_common_ptr state) {
    std::longjmp(static_cast<JpegDecoder*>(state->client_data)->on_error_, 1);
  }

  void read_pixels() {
    const bool has_inks = state_.num_components == 4;
    const size_t channels = has_inks ? 4 : Image::kChannels;
    state_.out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
    allocate_picture(image_, state_.image_width, state_.image_height, channels);
    jpeg_start_decompress(&state_);
    while (state_.output_scanline < state_.output_height) {
      JSAMPROW row = &image_.pixels[channels * state_.output_scanline * image_.width];
      jpeg_read_scanlines(&state_, &row, 1);
    }
    if (has_inks) convert_inks_to_rgb(image_);
  }

  uint32_t orientation() const {
    constexpr std::string_view kExifStart("Exif\0\0", 6);
    for (jpeg_saved_marker_ptr marker = state_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (block.starts_with(kExifStart)) return exif_orientation(block.substr(kExifStart.size()));
    }
    return 1;
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_error_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  Image image_;
};

class PngDecoder {
 public:
  ~PngDecoder() { png_destroy_read_struct(&state_, &info_, nullptr); }

  Image decode(const Bytes& file) {
    unread_ = file.view();
    state_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, give_up, [](png_structp, const char*) {});
    info_ = png_create_info_struct(state_);
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(state_)) != 0) {
      fail(ErrorCode::BadInput, "the PNG file cannot be read ({}); save or download it again", message_);
    }
    png_set_read_fn(state_, this, read_bytes);
    png_read_info(state_, info_);
    read_pixels();
    return std::move(image_);
  }

 private:
  static void give_up(png_structp state, const char* message) {
    static_cast<PngDecoder*>(png_get_error_ptr(state))->message_ = message;
    png_longjmp(state, 1);
  }

  static void read_bytes(png_structp state, png_bytep out, size_t count) {
    std::span<const uint8_t>& unread = static_cast<PngDecoder*>(png_get_io_ptr(state))->unread_;
    if (count > unread.size()) png_error(state, "it ends too early");
    std::memcpy(out, unread.data(), count);
    unread = unread.subspan(count);
  }

  void read_pixels() {
    allocate_picture(image_, png_get_image_width(state_, info_), png_get_image_height(state_, info_),
                     Image::kChannels);
    png_set_expand(state_);
    png_set_strip_16(state_);
    png_set_strip_alpha(state_);
    png_set_gray_to_rgb(state_);
    const int passes = png_set_interlace_handling(state_);
    png_read_update_info(state_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t row = 0; row < image_.height; ++row) {
        png_read_row(state_, &image_.pixels[row * image_.width * Image::kChannels], nullptr);
      }
    }
  }

  png_structp state_ = nullptr;
  png_infop info_ = nullptr;
  std::span<const uint8_t> unread_;
  std::string message_;
  Image image_;
};

}  // namespace

Image read_image(const std::string& path) {
  const Bytes file = map_file(path);
  return in_context(path, [&] {
    if (file.text().starts_with("\xFF\xD8\xFF")) return JpegDecoder().decode(file);
    if (file.text().starts_with("\x89PNG")) return PngDecoder().decode(file);
    fail(ErrorCode::BadInput, "this is neither a JPEG nor a PNG file; convert it to one of them");
  });
}

}  // namespace textlite::io
