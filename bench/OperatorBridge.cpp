// Lets the Python harness call Tile's operators on PyTorch's tensors.
#include "Bridge.h"
#include "tile/Tile.h"

namespace {

struct OperatorCall {
  std::string name;
  std::vector<tile::Operand> inputs;
  tile::Tensor out, result;
};

/// Through the functions that a C++ user would call.
std::function<tile::Tensor()> bind(const OperatorCall &call) {
  const std::vector<tile::Operand> &in = call.inputs;
  if (call.name == "add")
    return [&] { return tile::add(in[0], in[1], in.size() > 2 ? in[2] : 1, {call.out}); };
  if (call.name == "fix(a * b + c)")
    return [&] { return tile::fix(in[0] * in[1] + in[2], {call.out}); };
  return [&, op = tile::Operator::find(call.name)] { return op(in, {{call.out}}).front(); };
}

} // namespace

extern "C" {

TILE_API const char *benchOpenOperator(OperatorCall **call, const char *name) {
  return guarded([&] { *call = new OperatorCall{name}; });
}
TILE_API void benchCloseOperator(OperatorCall *call) { delete call; }

TILE_API void benchPassInteger(OperatorCall *call, int64_t value, int isBool) {
  call->inputs.push_back(isBool ? tile::Operand(value != 0) : value);
}
TILE_API void benchPassFloat(OperatorCall *call, double real, double imaginary, int isComplex) {
  call->inputs.push_back(isComplex ? tile::Operand(std::complex(real, imaginary)) : real);
}
TILE_API const char *benchPassTensor(OperatorCall *call, DLManagedTensorVersioned *tensor,
                                     int isOutput) {
  return guarded([&] {
    if (isOutput)
      call->out = tile::Tensor::fromDLPack(tensor);
    else
      call->inputs.emplace_back(tile::Tensor::fromDLPack(tensor));
  });
}

TILE_API const char *benchCallOperator(OperatorCall *call, int64_t count, double *seconds) {
  std::function<tile::Tensor()> action;
  const char *error = guarded([&] { action = bind(*call); });
  return error ? error : timed(count, seconds, [&] { call->result = action(); });
}

TILE_API const char *benchTakeResult(OperatorCall *call, DLManagedTensor **result) {
  return guarded([&] { *result = call->result.toDLPack(); });
}
}
