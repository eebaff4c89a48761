#include "android/runtime/icu.h"

#include "device/base/error.h"
#include "device/base/os/windows/win32.h"

namespace textlite::android {

void* find_icu_function(const char* name) {
  static HMODULE library = LoadLibraryExW(L"icu.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  const FARPROC function = library != nullptr ? GetProcAddress(library, name) : nullptr;
  if (function == nullptr) {
    fail(ErrorCode::Unsupported,
         "Android's annotator needs the system's icu.dll, which is missing here; use Windows 10 version 1903 "
         "or later");
  }
  return reinterpret_cast<void*>(function);
}

}  // namespace textlite::android
