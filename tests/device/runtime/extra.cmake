target_link_libraries(runtime_test PRIVATE textlite_write)
target_compile_definitions(runtime_test PRIVATE $<$<BOOL:${TEXTLITE_SANITIZE}>:TEXTLITE_SANITIZED>)
