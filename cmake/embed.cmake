# Writes the bytes of INPUT as C++ source, for textlite_embed. Words compile far faster than single bytes.
file(SIZE ${INPUT} size)
file(READ ${INPUT} digits HEX)
math(EXPR missing "(8 - ${size} % 8) % 8")
string(REPEAT 00 ${missing} padding)
string(REGEX REPLACE "(..)(..)(..)(..)(..)(..)(..)(..)" "0x\\8\\7\\6\\5\\4\\3\\2\\1,\n" words "${digits}${padding}")
file(WRITE ${OUTPUT} "#include \"${HEADER}\"

alignas(64) static const uint64_t kLittleEndianWords[] = {
${words}};

textlite::Bytes ${FUNCTION}() {
  return {{reinterpret_cast<const uint8_t*>(kLittleEndianWords), ${size}}, nullptr};
}
")
