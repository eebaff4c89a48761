find_package(Iconv REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
textlite_library(io
  PUBLIC textlite_tasks
  PRIVATE ${CSV_LIBRARY} ICU::uc Iconv::Iconv JPEG::JPEG PNG::PNG ZLIB::ZLIB nlohmann_json::nlohmann_json)
