if(CMAKE_CXX_BYTE_ORDER STREQUAL BIG_ENDIAN)
  message(FATAL_ERROR "textlite reads model files in place, so it needs a little-endian target")
endif()

# The compiler knows the target. CMAKE_SYSTEM_PROCESSOR may name the host, as it does with -m32.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" TEXTLITE_TARGET_x86_64)
check_symbol_exists(__aarch64__ "" TEXTLITE_TARGET_arm64)
check_symbol_exists(__arm__ "" TEXTLITE_TARGET_armv7)
check_symbol_exists(__i386__ "" TEXTLITE_TARGET_i386)
check_symbol_exists(__wasm__ "" TEXTLITE_TARGET_wasm)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

if(MSVC)
  add_compile_options(/W1 /wd4068 /utf-8 /permissive- /bigobj)  # 4068 is GCC's hint to unroll a loop
else()
  add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL MSVC)
  set(no_fused_multiply_add /fp:precise)
  message(WARNING "The vector kernels need GCC's or Clang's vector types, so this build runs encoders on the slow "
                  "scalar ones. Visual Studio has Clang: configure with -T ClangCL.")
elseif(MSVC)
  set(no_fused_multiply_add /clang:-ffp-contract=off)
else()
  set(no_fused_multiply_add -ffp-contract=off)
endif()
if(WIN32)
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX NOGDI _CRT_SECURE_NO_WARNINGS)
endif()
if(MINGW)
  add_link_options(-static LINKER:--no-insert-timestamp)  # the C++ runtime and its threads go inside
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 reports these falsely inside std::string, std::optional and its own intrinsics.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    add_compile_options(-Wno-psabi)  # notes on how GCC 6 passed arguments
  endif()
endif()
if(TEXTLITE_TARGET_i386)
  # The x87 unit keeps extra bits, so it would round unlike every other target.
  add_compile_options(-msse2 -mfpmath=sse)
endif()
if(TEXTLITE_TARGET_wasm)
  set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
  set(CMAKE_C_FLAGS_RELEASE "-Oz -DNDEBUG")
  set(CMAKE_CXX_FLAGS_RELEASE "-Oz -DNDEBUG")  # every visitor downloads it; the kernels keep their own level
  add_compile_options(-msimd128 -fwasm-exceptions)
  # With the stack first, its overflow traps and spoils nothing.
  add_link_options(-fwasm-exceptions -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB LINKER:--stack-first
    -Wno-version-check)
endif()
if(TEXTLITE_ZIG)  # CMake asks the running macOS whether it has @rpath, after it has read the toolchain file
  set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG -Wl,-rpath,)
  set(CMAKE_SHARED_LIBRARY_RUNTIME_CXX_FLAG -Wl,-rpath,)
endif()
if(TEXTLITE_WERROR)
  add_compile_options(-Werror)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/sanitizers.cmake)
