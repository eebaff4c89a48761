find_package(nlohmann_json REQUIRED)

set(earlier)
foreach(folder IN LISTS folders)
  if(TARGET textlite_${folder})
    list(APPEND earlier textlite_${folder})
  endif()
endforeach()
textlite_library(jobs PUBLIC ${earlier} nlohmann_json::nlohmann_json)
# Jobs only call the other folders, so optimizing them further buys nothing but build time.
target_compile_options(textlite_jobs PRIVATE -O1)
