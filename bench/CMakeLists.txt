add_executable(tokenizers_bench EXCLUDE_FROM_ALL tokenizers_bench.cpp)
target_link_libraries(tokenizers_bench PRIVATE textlite_checkpoint)

add_executable(android_langid_bench EXCLUDE_FROM_ALL android_langid.cpp)
target_link_libraries(android_langid_bench PRIVATE textlite_android ${CMAKE_DL_LIBS})
# Its yardstick is plain scalar code with the same rounding.
target_compile_options(android_langid_bench PRIVATE -ffp-contract=off -fno-tree-vectorize)

add_executable(call_cost EXCLUDE_FROM_ALL call_cost.cpp)
target_link_libraries(call_cost PRIVATE textlite_c_core textlite_c_langid)

add_executable(search_bench EXCLUDE_FROM_ALL search_bench.cpp)
target_link_libraries(search_bench PRIVATE textlite_search textlite_io)

add_custom_target(benchmarks DEPENDS search_bench tokenizers_bench android_langid_bench)
