textlite_library(search PUBLIC textlite_tasks PRIVATE stemmer::stemmer)
# Scores that tie on one processor should tie on all.
target_compile_options(textlite_search PRIVATE ${no_fused_multiply_add})
textlite_compile_for_size(textlite_search bm25.cpp ranking.cpp vectors.cpp)
