// Each fact that the analysis claims of random index arithmetic, against the values themselves.
// Guarded steps depend on a run-time test, so RandomKernelTest.cpp covers those.
#include "tile/Analysis/IndexAnalysis.h"
#include "RandomKernel.h"
#include "tile/Compiler/Module.h"
#include "tile/Compiler/Pipelines.h"

#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

namespace tile::test {
namespace {

ir::IndexFacts analyse(mlir::MLIRContext &context, const std::string &source,
                       unsigned multipleOfA) {
  const ParameterType integer{DType::I32}, pointer{DType::I32, true};
  const CompileRequest request{{{"input", {pointer}},
                                {"output", {pointer}},
                                {"a", {integer, {multipleOfA}}},
                                {"b", {integer}},
                                {"n", {integer}}}};
  const auto module = mlir::parseSourceString<mlir::ModuleOp>(
      Module::fromSource(source).compile("random", request, Stage::Tile), &context);
  const auto kernel = *module.get().getOps<mlir::func::FuncOp>().begin();
  ir::IndexFacts facts;
  module.get().walk(
      [&](ir::StoreOp store) { facts = ir::IndexAnalysis(kernel).get(store.getValue()); });
  return facts;
}

/// Returns how many steps were claimed.
size_t checkFacts(const ir::IndexFacts &facts, const std::vector<int32_t> &values) {
  for (uint32_t i = 0; i < values.size() && !testing::Test::HasFailure(); ++i) {
    EXPECT_GE(std::countr_zero(static_cast<uint64_t>(values[i])),
              std::min(facts.zerosOfRuns(~i), 32U))
        << "element " << i;
    for (auto [bit, claim] : llvm::enumerate(facts.bits))
      if (claim.step && !claim.isGuarded && !(i >> bit & 1))
        EXPECT_EQ(static_cast<int32_t>(int64_t{values[i | 1U << bit]} - values[i]), *claim.step)
            << "element " << i << ", bit " << bit;
  }
  return std::popcount(facts.knownBits() & ~facts.guardedBits());
}

TEST(IndexAnalysis, ClaimsHoldForEveryElement) {
  mlir::DialectRegistry registry;
  ir::registerDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  size_t claims = 0;
  for (uint32_t seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    RandomKernel random(seed, 8);
    const Expr index = random.makeWholeIndex(random.pick(1, 4));
    const std::string source =
        random.source("value = " + index.text + "\ntl.store(output + tl.zeros_like(value), value)");
    SCOPED_TRACE(source);
    const int32_t multiple = random.pick({1, 4, 16});
    const ir::IndexFacts facts = analyse(context, source, multiple);
    for (int round = 0; round < 4; ++round) {
      auto scalar = [&](int32_t value) { return Tile{{1, 1, 1}, {value}}; };
      State state{random.pick(0, 9),
                  {{"a", scalar(multiple * random.pick(-9, 9))},
                   {"b", scalar(random.pick(-70, 70))},
                   {"n", scalar(random.pick(0, 300))}}};
      claims += checkFacts(facts, index.evaluate(state).values);
    }
  }
  EXPECT_GT(claims, 10000U);
}

} // namespace
} // namespace tile::test
