add_executable(peak EXCLUDE_FROM_ALL peak.cpp)
add_custom_target(benchmarks DEPENDS peak)
