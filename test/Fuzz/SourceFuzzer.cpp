// The evaluator, and all that follows it.
#include "Fuzz.h"

void tile::fuzzing::fuzz(std::string_view input) {
  const Module module = Module::fromSource("import math, triton, triton.language as tl\n"
                                           "from triton.language.extra import libdevice\n" +
                                               std::string(input),
                                           {.log = [](const std::string &) {}});
  module.check();
  for (const std::string &name : module.pointwiseNames())
    module.pointwise(name);
  compileKernels(module, input.size());
}
