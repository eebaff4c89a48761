textlite_library(kernels PUBLIC textlite_graph)

# Only an instruction set's own file is compiled for it, so that one binary runs on every processor.
textlite_instruction_set(isa/avx2.cpp x86_64 -mavx2 -mfma -mf16c)
textlite_instruction_set(isa/avx512.cpp x86_64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -mf16c)
textlite_instruction_set(isa/neon.cpp arm64)
textlite_instruction_set(isa/neon_dot.cpp arm64 -march=armv8.2-a+dotprod)
textlite_instruction_set(isa/neon_i8mm.cpp arm64 -march=armv8.2-a+i8mm)
