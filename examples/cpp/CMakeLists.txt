cmake_minimum_required(VERSION 3.22)
project(tour CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(textlite 0.1 REQUIRED COMPONENTS langid android)
add_executable(tour tour.cpp)
target_link_libraries(tour PRIVATE textlite::textlite textlite::langid textlite::android)
