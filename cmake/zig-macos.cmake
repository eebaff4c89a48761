# A toolchain file that checks the build for macOS on any system, with Zig's Clang and linker.
#   -DZIG=PROGRAM -DARCHITECTURE=aarch64 or x86_64
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG ARCHITECTURE)
set(TEXTLITE_ZIG ON)
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 21.0)  # macOS 12's
set(CMAKE_SYSTEM_PROCESSOR ${ARCHITECTURE})
set(CMAKE_C_COMPILER ${ZIG} cc -target ${ARCHITECTURE}-macos.12.0)
set(CMAKE_CXX_COMPILER ${ZIG} c++ -target ${ARCHITECTURE}-macos.12.0)
foreach(language C CXX)
  set(CMAKE_${language}_ARCHIVE_CREATE "${ZIG} ar qcs --format=darwin <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
  set(CMAKE_${language}_FLAGS_INIT "-g0 -fno-sanitize=undefined")  # Zig turns both on unasked
endforeach()

# A Mac has libc++, which Zig would spend minutes on building. Its symbols are left unbound, and
# tests/platforms/macos.py checks that no others are.
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-nostdlib++ -Wl,-undefined,dynamic_lookup")
set(CMAKE_CXX_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_INSTALL_NAME_TOOL false)  # there is none, and nothing is installed
set(CCACHE OFF)  # Zig has a cache of its own

# Nothing of this machine's is of use.
set(CMAKE_FIND_ROOT_PATH ${CMAKE_BINARY_DIR})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
