add_library(TileTensor STATIC HostTensor.cpp TensorFiles.cpp WriteFiles.cpp)
target_link_libraries(TileTensor PRIVATE TileLlvmHeaders LLVMSupport)
