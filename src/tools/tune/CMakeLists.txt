textlite_library(tune PUBLIC textlite_tasks textlite_write textlite_io)
textlite_instruction_set(isa/avx512_bf16.cpp x86_64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512bf16)
