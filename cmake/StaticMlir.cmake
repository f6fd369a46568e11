# Finds MLIR 22 and makes its targets link LLVM statically.
#
# The packaged targets name the shared libLLVM, which is 150 MB, brings z3, ICU and libxml2 with it,
# and clashes with the other LLVM that a host process often holds.

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(MLIR REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/mlir)

llvm_map_components_to_libnames(
  TILE_LLVM_LIBRARIES
  NVPTX X86CodeGen Passes IRReader Linker BitWriter FrontendOpenMP)

foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if("LLVM" IN_LIST libraries)
    list(REMOVE_ITEM libraries LLVM)
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${libraries} ${TILE_LLVM_LIBRARIES})
  endif()
endforeach()
