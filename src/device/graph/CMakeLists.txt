textlite_library(graph PUBLIC textlite_base)
