add_library(
  TileRuntime STATIC
  Argument.cpp BoundArguments.cpp Buffer.cpp CustomBackend.cpp Device.cpp Kernel.cpp VariantTable.cpp
  Cuda/Assembler.cpp Cuda/CudaBackend.cpp Cuda/Driver.cpp
  Host/CpuBackend.cpp Host/HostBackend.cpp Host/SimBackend.cpp Host/Simulator.cpp)
target_link_libraries(TileRuntime PUBLIC TileHeaders PRIVATE Boost::context OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
