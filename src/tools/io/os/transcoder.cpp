#include "tools/io/transcoder.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "device/base/error.h"

namespace textlite::io {

Transcoder transcoder_from(const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    fail(ErrorCode::Usage, "unknown --encoding '{}'; `iconv --list` shows the names", encoding);
  }
  const std::shared_ptr<std::remove_pointer_t<iconv_t>> converter(opened, iconv_close);
  return [converter](std::string& input, std::string& text) {
    char* next = input.data();
    size_t input_left = input.size();
    for (int problem = E2BIG; problem == E2BIG;) {
      std::array<char, 4096> converted;
      char* output = converted.data();
      size_t output_left = converted.size();
      problem = iconv(converter.get(), &next, &input_left, &output, &output_left) == SIZE_MAX ? errno : 0;
      text.append(converted.data(), converted.size() - output_left);
      if (problem == EILSEQ) {
        text += "\xFF\n";
        input_left = 0;
      }
    }
    input.erase(0, input.size() - input_left);
  };
}

}  // namespace textlite::io
