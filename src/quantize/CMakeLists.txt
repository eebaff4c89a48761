textlite_library(quantize PUBLIC textlite_graph
  $<TARGET_NAME_IF_EXISTS:textlite_kernels>)
