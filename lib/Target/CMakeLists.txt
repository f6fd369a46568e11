tile_mlir_library(
  TileTarget
  PCH TileLoweringPch
  SOURCES Host.cpp Libdevice.cpp LineInfo.cpp Llvm.cpp Ptx.cpp
  LINK TileConversion MLIRTargetLLVMIRExport ${TILE_LLVM_LIBRARIES})

find_file(TILE_LIBDEVICE libdevice.10.bc HINTS ENV CUDA_HOME /usr/local/cuda /usr/lib/cuda
          PATH_SUFFIXES nvvm/libdevice DOC "The libdevice to embed; OFF embeds none")
if(TILE_LIBDEVICE)
  tile_embed(TileTarget libdevice ${TILE_LIBDEVICE})
else()
  tile_embed(TileTarget libdevice)
endif()
