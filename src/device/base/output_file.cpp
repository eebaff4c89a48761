// What does not depend on the system. The rest is in os/.
#include "device/base/output_file.h"

#include <cerrno>

#include "device/base/error.h"

namespace textlite {

void OutputFile::write(std::string_view text) {
  write({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
}

void fail_to_write(const std::string& path, std::error_code cause) {
  bool no_room = cause == std::errc::no_space_on_device || cause == std::errc::file_too_large;
#ifdef EDQUOT
  no_room |= cause.value() == EDQUOT;
#endif
  fail(ErrorCode::Io, "cannot write {}: {}; {}", path, cause.message(),
       no_room ? "free some disk space or write to another disk"
               : "choose a folder that exists and that you may write to");
}

void write_file(const std::string& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

}  // namespace textlite
