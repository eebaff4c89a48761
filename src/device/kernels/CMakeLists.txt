textlite_library(kernels PUBLIC textlite_graph)

# Only an instruction set's own file is compiled for it, so that one binary runs on every processor.
textlite_instruction_set(isa/avx2.cpp x86_64 -mavx2 -mfma -mf16c)
foreach(source isa/avx512.cpp isa/amx.cpp)
  textlite_instruction_set(${source} x86_64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -mf16c)
endforeach()
if(TEXTLITE_TARGET_armv7)
  # These vectors flush subnormal numbers, so GCC uses them for floats only under "unsafe" math. All else that
  # the flag allows is taken back.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(flush -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math -fsigned-zeros -ftrapping-math)
  endif()
  textlite_instruction_set(isa/neon.cpp armv7 -mfpu=neon ${flush})
else()
  textlite_instruction_set(isa/neon.cpp arm64)
endif()
textlite_instruction_set(isa/neon_dot.cpp arm64 -march=armv8.2-a+dotprod)
textlite_instruction_set(isa/neon_i8mm.cpp arm64 -march=armv8.2-a+i8mm)
textlite_instruction_set(isa/wasm_simd.cpp wasm -msimd128)
textlite_instruction_set(isa/wasm_relaxed.cpp wasm -mrelaxed-simd)

# WebAssembly cannot ask the engine what it has. A program has the sets whose objects it links.
if(TEXTLITE_TARGET_wasm)
  get_target_property(sources textlite_kernels SOURCES)
  list(FILTER sources EXCLUDE REGEX "isa/wasm_[a-z]+.cpp$")
  set_target_properties(textlite_kernels PROPERTIES SOURCES "${sources}")
  foreach(name wasm_simd wasm_relaxed)
    add_library(textlite_${name} OBJECT isa/${name}.cpp)
    target_link_libraries(textlite_${name} PRIVATE textlite_kernels)
  endforeach()
endif()
