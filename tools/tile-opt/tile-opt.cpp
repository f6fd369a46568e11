// Runs passes and pipelines on a .mlir file.
#include "tile/Compiler/Pipelines.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  tile::ir::registerDialects(registry);
  tile::ir::registerPassesAndPipelines();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Tile's optimiser driver\n", registry));
}
