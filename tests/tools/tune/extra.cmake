add_executable(gradient_probe ${CMAKE_CURRENT_LIST_DIR}/gradient_probe.cpp)
target_link_libraries(gradient_probe PRIVATE textlite_tune textlite_export Threads::Threads)
target_compile_options(gradient_probe PRIVATE -O0)
