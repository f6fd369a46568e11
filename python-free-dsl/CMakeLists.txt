file(GLOB_RECURSE library_files CONFIGURE_DEPENDS stdlib/*.tile)
set(library_source ${CMAKE_CURRENT_BINARY_DIR}/LibrarySources.cpp)
add_custom_command(
  OUTPUT ${library_source}
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR}/stdlib -DOUTPUT=${library_source}
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedLibrary.cmake
  DEPENDS ${library_files} ${PROJECT_SOURCE_DIR}/cmake/EmbedLibrary.cmake
  COMMENT "Embedding stdlib" VERBATIM)

tile_mlir_library(
  TileFrontend
  PCH TileCorePch
  SOURCES Check.cpp Decorators.cpp Frontend.cpp Pointwise.cpp ${library_source}
          Syntax/Ast.cpp Syntax/Lexer.cpp Syntax/ParseExpression.cpp Syntax/ParseLiteral.cpp
          Syntax/ParseStatement.cpp Syntax/Source.cpp
          Evaluator/Attributes.cpp Evaluator/Calls.cpp Evaluator/Constants.cpp
          Evaluator/ControlFlow.cpp Evaluator/Definitions.cpp Evaluator/Evaluator.cpp
          Evaluator/Expressions.cpp Evaluator/Modules.cpp Evaluator/Names.cpp Evaluator/Operators.cpp
          Evaluator/Semantics.cpp Evaluator/Snapshot.cpp Evaluator/Statements.cpp
          Evaluator/Tracer.cpp Evaluator/Value.cpp
          Builtins/Builtins.cpp Builtins/CollectiveBuiltins.cpp Builtins/DebugBuiltins.cpp
          Builtins/MathBuiltins.cpp Builtins/MemoryBuiltins.cpp Builtins/PythonBuiltins.cpp
          Builtins/ShapeBuiltins.cpp
  LINK TileDialect)
target_include_directories(TileFrontend PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
