find_package(GTest REQUIRED)
find_program(TILE_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

add_library(TileRandomKernel STATIC Unit/RandomKernel.cpp)

# It links only libtile, so it can be copied to a machine with a GPU and no LLVM.
add_executable(tile-tests Unit/ExecutionTest.cpp Unit/LaunchTest.cpp Unit/RandomKernelTest.cpp
                          Unit/OperatorTest.cpp Unit/PointwiseTest.cpp Unit/RandomTensorTest.cpp
                          Unit/TensorTest.cpp)
target_link_libraries(tile-tests PRIVATE Tile::tile TileRandomKernel GTest::gmock GTest::gtest_main)

add_executable(analysis-tests Unit/IndexAnalysisTest.cpp)
target_link_libraries(analysis-tests PRIVATE TileCompiler TileRandomKernel GTest::gtest_main)

include(GoogleTest)
foreach(tests IN ITEMS tile-tests analysis-tests)
  gtest_discover_tests(${tests} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endforeach()

add_test(NAME lit COMMAND ${TILE_LIT} -v --show-unsupported -Dbuild=${PROJECT_BINARY_DIR}
                          -Dllvm=${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
