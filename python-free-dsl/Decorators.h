// `@triton.autotune` and `@triton.heuristics`, as data for the runtime.
#pragma once

#include "Evaluator/Evaluator.h"
#include "tile/Runtime/KernelSource.h"

namespace tile::dsl {

/// It never fails: a decorator that cannot be read says why, in case a launch needs it.
std::vector<Decorator> readDecorators(Program &program, const FunctionInfo &kernel);

} // namespace tile::dsl
