add_subdirectory(Dialect)
add_subdirectory(Analysis)
add_subdirectory(Transforms)
add_subdirectory(Conversion)
add_subdirectory(Target)
add_subdirectory(Compiler)
add_subdirectory(Tensor)

# What the dialect shares with the runtime.
add_library(TileBase STATIC Runtime/Argument.cpp Runtime/Host/CpuLevel.cpp Runtime/Host/MathTable.cpp)
target_link_libraries(TileBase PUBLIC TileHeaders PRIVATE $<BUILD_INTERFACE:Boost::headers>)

# All that runs without MLIR and LLVM.
add_library(
  TileRuntime OBJECT
  CApi/CApi.cpp
  Module/Bundle.cpp Module/Module.cpp
  Operators/CallRecord.cpp Operators/DLPack.cpp Operators/Operators.cpp Operators/Overlap.cpp
  Operators/PlanCache.cpp Operators/Pointwise.cpp Operators/Promotion.cpp Operators/Recipe.cpp
  Operators/RecipeWriter.cpp Operators/Registry.cpp Operators/Step.cpp Operators/Tensor.cpp
  Operators/Tiling.cpp
  Runtime/BoundArguments.cpp Runtime/BoundsCache.cpp Runtime/Buffer.cpp Runtime/CallForm.cpp Runtime/CustomBackend.cpp
  Runtime/Device.cpp Runtime/Exit.cpp Runtime/Formula.cpp Runtime/Kernel.cpp Runtime/Stack.cpp
  Runtime/Trials.cpp Runtime/Tuner.cpp Runtime/VariantTable.cpp
  Runtime/Cuda/Assembler.cpp Runtime/Cuda/Context.cpp Runtime/Cuda/CudaBackend.cpp
  Runtime/Cuda/CudaExecutable.cpp Runtime/Cuda/Driver.cpp
  Runtime/Host/CpuBackend.cpp Runtime/Host/HostBackend.cpp Runtime/Host/HostCode.cpp
  Runtime/Host/RaceDetector.cpp Runtime/Host/SimBackend.cpp Runtime/Host/SimMatrices.cpp Runtime/Host/Simulator.cpp
  Storage/Digest.cpp Storage/DiskCache.cpp Storage/Manifest.cpp Storage/Records.cpp)
target_include_directories(TileRuntime SYSTEM PRIVATE ${TILE_XXHASH_FOLDER})
target_link_libraries(TileRuntime PUBLIC TileHeaders Boost::context OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS}
                      PRIVATE nlohmann_json::nlohmann_json)
# libtile-runtime has to stay under 1 MB, and no launch passes through these.
set_source_files_properties(
  Module/Bundle.cpp Module/Module.cpp Operators/CallRecord.cpp Operators/Registry.cpp Runtime/Trials.cpp
  Storage/DiskCache.cpp Storage/Manifest.cpp Storage/Records.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)

# tile_shared_library(NAME ALIAS) makes one of the two libraries that users link.
function(tile_shared_library name alias)
  add_library(${name} SHARED $<TARGET_OBJECTS:TileBase>)
  add_library(Tile::${alias} ALIAS ${name})
  set(symbols ${PROJECT_SOURCE_DIR}/cmake/libtile.map)
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${alias} LINK_DEPENDS ${symbols} VERSION ${PROJECT_VERSION}
                                           SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${name} INTERFACE cxx_std_20)
  target_link_libraries(${name} PRIVATE TileRuntime)
  # A sanitizer's own functions come with the program.
  string(REGEX MATCH -fsanitize is_sanitized "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}")
  # The build id is part of the cache's keys. Devices, and code that a graph may hold, outlive dlclose.
  target_link_options(${name} PRIVATE LINKER:--version-script=${symbols} $<$<NOT:$<BOOL:${is_sanitized}>>:LINKER:--no-undefined>
                      LINKER:-Bsymbolic-functions LINKER:--build-id LINKER:-z,nodelete
                      LINKER:--wrap=__cxa_atexit,--wrap=__cxa_thread_atexit)
endfunction()

# LLVM and MLIR are inside this one, with their symbols hidden.
tile_shared_library(tile tile)
target_sources(tile PRIVATE $<TARGET_OBJECTS:TileCompiler> $<TARGET_OBJECTS:TileTensor>)
target_link_libraries(tile PRIVATE TileCompiler TileTensor)

tile_shared_library(tile-runtime runtime)
target_sources(tile-runtime PRIVATE Module/NoCompiler.cpp)
