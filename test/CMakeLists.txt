find_package(GTest REQUIRED)
find_program(TILE_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

add_library(TileRandomKernel STATIC Unit/RandomKernel.cpp)

# It links only libtile, so it can be copied to a machine with a GPU and no LLVM.
add_executable(
  tile-tests
  Unit/BoundsTest.cpp Unit/BundleTest.cpp Unit/CacheTest.cpp Unit/CApiTest.cpp Unit/CudaHostTest.cpp
  Unit/DotTest.cpp Unit/ExecutionTest.cpp
  Unit/GuestTest.cpp Unit/LaunchTest.cpp Unit/OperatorTest.cpp Unit/PointwiseTest.cpp
  Unit/RandomKernelTest.cpp Unit/RandomTensorTest.cpp Unit/TensorTest.cpp Unit/TuningTest.cpp)
target_link_libraries(tile-tests PRIVATE Tile::tile TileRandomKernel GTest::gmock GTest::gtest_main ${CMAKE_DL_LIBS})

add_executable(analysis-tests Unit/IndexAnalysisTest.cpp)
target_link_libraries(analysis-tests PRIVATE TileCompiler TileRuntime TileRandomKernel GTest::gtest_main)

add_executable(test-guest Hosts/Guest.cpp)
target_link_libraries(test-guest PRIVATE TileHeaders ${CMAKE_DL_LIBS})

add_library(mock-driver SHARED Hosts/MockDriver.cpp)
target_link_libraries(mock-driver PRIVATE TileHeaders)
set_target_properties(mock-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock)
add_library(mock-ptx-compiler SHARED Hosts/MockPtxCompiler.cpp)
set_target_properties(mock-ptx-compiler PROPERTIES OUTPUT_NAME nvidia-ptxjitcompiler SOVERSION 1
                                                   LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock)
# The mocks have their own types for handles, and leave out the parameters that they ignore.
set_source_files_properties(Hosts/MockDriver.cpp Hosts/MockPtxCompiler.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

add_subdirectory(Fuzz)

include(GoogleTest)
foreach(tests IN ITEMS tile-tests analysis-tests)
  gtest_discover_tests(${tests} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endforeach()

add_test(NAME lit COMMAND ${TILE_LIT} -v --show-unsupported -Dbuild=${PROJECT_BINARY_DIR}
                          -Dllvm=${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
