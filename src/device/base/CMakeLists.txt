textlite_library(base PUBLIC fmt::fmt $<$<BOOL:${TEXTLITE_THREADS}>:Threads::Threads> utf8proc::utf8proc)
target_compile_definitions(textlite_base PRIVATE
  _FILE_OFFSET_BITS=64  # a model may lie far into a large file
  $<$<NOT:$<BOOL:${TEXTLITE_MMAP}>>:TEXTLITE_NO_MMAP>
  PUBLIC $<$<NOT:$<BOOL:${TEXTLITE_THREADS}>>:TEXTLITE_NO_THREADS>)
textlite_compile_for_size(textlite_base)
