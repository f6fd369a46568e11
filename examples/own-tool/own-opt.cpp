// tile-opt with one more pass.
#include "tile/Compiler/Pipelines.h"
#include "tile/Dialect/Tile.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

namespace {

struct CountAccesses : mlir::PassWrapper<CountAccesses, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CountAccesses)

  llvm::StringRef getArgument() const override { return "count-accesses"; }
  void runOnOperation() override {
    int count = 0;
    getOperation()->walk([&](tile::ir::AccessOpInterface) { ++count; });
    mlir::emitRemark(getOperation()->getLoc()) << "accesses: " << count;
  }
};

} // namespace

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  tile::ir::registerDialects(registry);
  tile::ir::registerPassesAndPipelines();
  mlir::PassRegistration<CountAccesses>();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "An optimiser of our own\n", registry));
}
