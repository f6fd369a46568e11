cmake_minimum_required(VERSION 3.25)
project(Tile VERSION 0.1.0 DESCRIPTION "Triton without Python" LANGUAGES C CXX)

option(TILE_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TILE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections $<$<BOOL:${TILE_WERROR}>:-Werror>)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

include(cmake/StaticMlir.cmake)
include(cmake/TileLibrary.cmake)

add_subdirectory(include/tile)
add_subdirectory(python-free-dsl)
add_subdirectory(lib)
add_subdirectory(tools)

if(TILE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(test)
endif()
