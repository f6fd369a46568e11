// Loads, stores and atomics.
#include "Builtins/Builtins.h"

namespace tile::dsl {
namespace {

/// The operands that every access has, broadcast to one shape.
class Access {
public:
  /// `data` names the arguments that hold elements; those that are None stay null.
  Access(BuiltinCall &call, ArrayRef<StringRef> data) : call(call), rules(call.rules()) {
    if (!call["pointer"].is<Tensor>() || !call.tensor("pointer").type.isPointer)
      call.refuse("pointer", "a pointer or a tile of pointers");
    std::vector<Tensor> operands = {call.tensor("pointer")};
    element = {operands.front().type.dtype};
    const bool hasMask = !call["mask"].is<None>();
    if (hasMask) {
      if (!call.tensor("mask").type.is(DType::Bool))
        call.refuse("mask", "a bool or a tile of bools");
      operands.push_back(call.tensor("mask"));
    }
    for (StringRef name : data)
      operands.push_back(call.with(name, [&](const Value &value) { return toStored(value); }));
    rules.broadcast(operands);

    pointer = operands.front().ir;
    mask = hasMask ? operands[1].ir : nullptr;
    for (const Tensor &operand : ArrayRef(operands).take_back(data.size()))
      values.push_back(operand.ir);
  }

  /// A store must not repeat its addresses to fit its value, since the result would be a race.
  void requireOneAddressEach() const {
    if (const Tensor given = call.tensor("pointer");
        llvm::product_of(given.shape()) != llvm::product_of(ir::getShape(pointer.getType())))
      call.refuse("pointer", "a tile of shape " + toText(ir::getShape(pointer.getType())) +
                                 ", like the value and the mask");
  }

  Tensor fromStored(mlir::Value stored) const {
    return element.is(DType::Bool) ? rules.toBool(Tensor{stored, {DType::I8}})
                                   : Tensor{stored, element};
  }

  ir::CacheAttr cache() const {
    const std::string text = call.text("cache_modifier");
    const std::optional<ir::Cache> cache =
        ir::symbolizeCache(StringRef(text).drop_while([](char c) { return c == '.'; }));
    if (!cache && !text.empty())
      call.refuse("cache_modifier", "'.ca', '.cg', '.cs', '.cv', '.wb' or '.wt'");
    return cache ? ir::CacheAttr::get(rules.b.getContext(), *cache) : nullptr;
  }

  ir::EvictionAttr eviction() const {
    const std::string text = call.text("eviction_policy");
    const std::optional<ir::Eviction> eviction = ir::symbolizeEviction(text);
    if (!eviction && !text.empty())
      call.refuse("eviction_policy", "'evict_first' or 'evict_last'");
    return eviction ? ir::EvictionAttr::get(rules.b.getContext(), *eviction) : nullptr;
  }

  Type element;
  mlir::Value pointer, mask;
  llvm::SmallVector<mlir::Value> values;

private:
  /// A bool is stored as a byte that is 0 or 1.
  Tensor toStored(const Value &value) const {
    const Tensor converted = value.is<double>() && element.is(DType::F64)
                                 ? rules.convert(value, element)
                                 : rules.cast(rules.toTensor(value), element);
    return element.is(DType::Bool) ? rules.cast(converted, {DType::I8}) : converted;
  }

  BuiltinCall &call;
  Semantics &rules;
};

/// A block pointer is an object of the standard library, whose methods make the addresses.
std::optional<Value> accessBlock(BuiltinCall &call, StringRef method,
                                 ArrayRef<StringRef> parameters) {
  const auto *block = call["pointer"].get<Tuple>();
  if (!block || block->kind != "block_pointer")
    return std::nullopt;
  std::vector<CallArgument> arguments;
  for (StringRef name : parameters)
    arguments.push_back({call[name]});
  Program &program = call.evaluator.program;
  return call.evaluator.call(program.member(program.library("_methods.block_pointer"), method),
                             std::move(arguments), call.site);
}

Value load(BuiltinCall &call) {
  if (std::optional<Value> loaded =
          accessBlock(call, "load",
                      {"pointer", "mask", "other", "boundary_check", "padding_option",
                       "cache_modifier", "eviction_policy", "volatile"}))
    return *loaded;
  const bool hasOther = !call["other"].is<None>() && !call["mask"].is<None>();
  const Access access(call, hasOther ? std::vector<StringRef>{"other"} : std::vector<StringRef>());
  auto op = ir::LoadOp::create(call.builder(), access.pointer, access.mask,
                               hasOther ? access.values[0] : nullptr);
  op.setCacheAttr(access.cache());
  op.setEvictionAttr(access.eviction());
  op.setIsVolatile(call.flag("volatile"));
  if (op.getCache())
    requireValid(op);
  return access.fromStored(op);
}

Value store(BuiltinCall &call) {
  if (accessBlock(
          call, "store",
          {"pointer", "value", "mask", "boundary_check", "cache_modifier", "eviction_policy"}))
    return None{};
  const Access access(call, {"value"});
  access.requireOneAddressEach();
  auto op = ir::StoreOp::create(call.builder(), access.pointer, access.values[0], access.mask,
                                access.cache(), access.eviction());
  if (op.getCache())
    requireValid(op);
  return None{};
}

Value atomic(BuiltinCall &call) {
  const std::optional<ir::AtomicKind> kind = ir::symbolizeAtomicKind(call.text("kind"));
  const std::optional<ir::Ordering> ordering =
      call["sem"].is<None>() ? ir::Ordering::acq_rel : ir::symbolizeOrdering(call.text("sem"));
  const std::optional<ir::Scope> scope =
      call["scope"].is<None>() ? ir::Scope::gpu : ir::symbolizeScope(call.text("scope"));
  if (!kind || !ordering)
    call.refuse("sem", "'relaxed', 'acquire', 'release' or 'acq_rel'");
  if (!scope)
    call.refuse("scope", "'cta', 'gpu' or 'sys'");
  const bool compares = kind == ir::AtomicKind::CompareExchange;
  const Access access(call, compares ? std::vector<StringRef>{"val", "cmp"}
                                     : std::vector<StringRef>{"val"});
  auto op = ir::AtomicOp::create(call.builder(), access.values[0].getType(), *kind, *ordering,
                                 *scope, access.pointer, access.values[0], access.mask,
                                 compares ? access.values[1] : nullptr);
  requireValid(op);
  return access.fromStored(op);
}

Value scratch(BuiltinCall &call) {
  const Type pointer{call.type("dtype").dtype, true};
  return Tensor{ir::ScratchOp::create(call.builder(), call.rules().toIr(pointer),
                                      static_cast<uint32_t>(call.integer("elements"))),
                pointer};
}

Value barrier(BuiltinCall &call) {
  ir::BarrierOp::create(call.builder());
  return None{};
}

} // namespace

ArrayRef<NamedBuiltin> getMemoryBuiltins() {
  static const auto builtins = std::to_array<NamedBuiltin>({{"load", load},
                                                            {"store", store},
                                                            {"_atomic", atomic},
                                                            {"_scratch", scratch},
                                                            {"debug_barrier", barrier}});
  return builtins;
}

} // namespace tile::dsl
