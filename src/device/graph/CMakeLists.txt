textlite_library(graph PUBLIC textlite_base)
textlite_compile_for_size(textlite_graph shape.cpp)
