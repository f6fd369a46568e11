add_library(
  TileOperators STATIC
  DLPack.cpp Operators.cpp Overlap.cpp PlanCache.cpp Pointwise.cpp Promotion.cpp Recipe.cpp RecipeWriter.cpp
  Registry.cpp Step.cpp
  Tensor.cpp Tiling.cpp)
target_link_libraries(TileOperators PUBLIC TileRuntime PRIVATE Boost::headers)
