# Helpers for the project's targets.

find_program(TILE_CCACHE ccache)
if(TILE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # base_dir lets another checkout hit the cache; the rest lets it cache precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${TILE_CCACHE})
endif()

add_library(TileHeaders INTERFACE)
target_include_directories(TileHeaders INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib>)
target_compile_features(TileHeaders INTERFACE cxx_std_20)

add_library(TileLlvmHeaders INTERFACE)
target_include_directories(TileLlvmHeaders SYSTEM INTERFACE
                           "$<BUILD_INTERFACE:${LLVM_INCLUDE_DIRS};${MLIR_INCLUDE_DIRS};${PROJECT_BINARY_DIR}/include>")
target_link_libraries(TileLlvmHeaders INTERFACE TileHeaders)

# tile_precompiled_header(NAME HEADER...) parses MLIR's headers once for all the files that use them.
function(tile_precompiled_header name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE TileLlvmHeaders)
  target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

# tile_mlir_library(NAME PCH header SOURCES file... LINK library...)
function(tile_mlir_library name)
  cmake_parse_arguments(ARG "" PCH "SOURCES;LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC TileLlvmHeaders ${ARG_LINK})
  target_precompile_headers(${name} REUSE_FROM ${ARG_PCH})
  add_dependencies(${name} TileGeneratedHeaders)
endfunction()

# tile_embed(TARGET SYMBOL [FILE]) defines `tile_<SYMBOL>_begin` and `_end` around the file's bytes.
function(tile_embed target symbol)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.S)
  set(include "")
  if(ARGN)
    set(include ".incbin \"${ARGN}\"")
  endif()
  file(CONFIGURE OUTPUT ${source} CONTENT [[
.section .rodata
.balign 16
.globl tile_${symbol}_begin, tile_${symbol}_end
.hidden tile_${symbol}_begin, tile_${symbol}_end
tile_${symbol}_begin:
${include}
tile_${symbol}_end:
.section .note.GNU-stack,"",%progbits
]])
  add_custom_command(OUTPUT ${source}.o COMMAND ${CMAKE_C_COMPILER} -c ${source} -o ${source}.o
                     DEPENDS ${source} ${ARGN} COMMENT "Embedding ${symbol}" VERBATIM)
  target_sources(${target} PRIVATE ${source}.o)
endfunction()

tile_precompiled_header(
  TileCorePch
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h> <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/SCF/IR/SCF.h> <mlir/IR/IRMapping.h> <mlir/IR/Matchers.h> <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>)
tile_precompiled_header(
  TileLoweringPch
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h> <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/SCF/IR/SCF.h> <mlir/Dialect/GPU/IR/GPUDialect.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/LLVMIR/NVVMDialect.h> <mlir/Dialect/Vector/IR/VectorOps.h> <mlir/IR/IRMapping.h>
  <mlir/IR/Matchers.h> <mlir/Pass/Pass.h> <mlir/Pass/PassManager.h>)
