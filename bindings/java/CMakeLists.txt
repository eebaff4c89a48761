# libtextlite_jni: the C API and the language model, behind the methods of org.textlite.Native.

file(GLOB sources CONFIGURE_DEPENDS jni/*.cpp)
if(ANDROID)  # the kind that Gradle packs
  add_library(textlite_jni SHARED ${sources})
else()
  add_library(textlite_jni MODULE ${sources})
endif()
target_link_libraries(textlite_jni PRIVATE textlite_c_core textlite_c_langid textlite_c_search)

if(NOT ANDROID)  # the NDK has jni.h
  # FindJNI would look for the target's JVM. Only the headers are needed, and they suit every processor.
  find_package(Java 11 REQUIRED COMPONENTS Development)
  file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
  cmake_path(SET headers NORMALIZE ${javac}/../../include)
  target_include_directories(textlite_jni SYSTEM PRIVATE ${headers})
  if(WIN32)
    target_include_directories(textlite_jni PRIVATE jni/windows)
    set_target_properties(textlite_jni PROPERTIES PREFIX "")
  else()
    target_include_directories(textlite_jni SYSTEM PRIVATE ${headers}/linux)
  endif()
  if(TARGET textlite_re2 AND NOT WIN32)  # an installed RE2 would bring the shared C++ runtime anyway
    target_link_options(textlite_jni PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endif()

export_only(textlite_jni ${CMAKE_CURRENT_SOURCE_DIR}/jni/exports.map _Java_org_textlite_*)
if(NOT WIN32)
  target_link_options(textlite_jni PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(textlite_jni PROPERTIES UNITY_BUILD OFF)

# The jar has a folder for each platform, named as org.textlite.NativeLoader names it.
if(TEXTLITE_TARGET_arm64)
  set(processor arm64)
elseif(TEXTLITE_TARGET_x86_64 OR CMAKE_CXX_COMPILER_ARCHITECTURE_ID STREQUAL x64)
  set(processor x86_64)
else()
  set(processor ${CMAKE_SYSTEM_PROCESSOR})
endif()
string(TOLOWER ${CMAKE_SYSTEM_NAME}-${processor} platform)
install(TARGETS textlite_jni LIBRARY DESTINATION org/textlite/native/${platform} COMPONENT java EXCLUDE_FROM_ALL)
