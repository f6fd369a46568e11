// Branches and loops. Those that are decided at run time become `scf` ops, whose results and
// loop-carried values are the variables that they assign.
#include "Evaluator/Constants.h"
#include "Evaluator/Evaluator.h"

namespace tile::dsl {

namespace arith = mlir::arith;
namespace scf = mlir::scf;

namespace {

// A *pattern* is a value in which the tensors that an `scf` op will supply have no `ir` yet. A
// non-null `exact` there says that one is wanted too.

Value mapItems(const Tuple &tuple, llvm::function_ref<Value(size_t)> map) {
  std::vector<Value> items;
  items.reserve(tuple.items->size());
  for (size_t i = 0; i < tuple.items->size(); ++i)
    items.push_back(map(i));
  return Tuple{std::move(items), tuple.kind};
}

/// Takes the pattern's missing values from the front of `supply`.
Value fill(const Value &pattern, mlir::ValueRange &supply) {
  if (const auto *tuple = pattern.get<Tuple>())
    return mapItems(*tuple, [&](size_t i) { return fill((*tuple->items)[i], supply); });
  const auto *hole = pattern.get<Tensor>();
  if (!hole || hole->ir)
    return pattern;
  Tensor tensor{supply[0], hole->type, hole->exact ? supply[1] : nullptr};
  supply = supply.drop_front(hole->exact ? 2 : 1);
  return tensor;
}

void append(Semantics &rules, const Tensor &tensor, bool withExact,
            llvm::SmallVectorImpl<mlir::Value> &values) {
  values.push_back(tensor.ir);
  if (withExact)
    values.push_back(rules.cast(tensor, {DType::F64}).ir);
}

bool isNumeric(const Value &value) { return value.isNumber() || value.is<Tensor>(); }

bool haveSameForm(const Tuple *a, const Tuple *b) {
  return a && b && a->kind == b->kind && a->items->size() == b->items->size();
}

/// The two arms of an `scf.if` under construction.
class Arms {
public:
  explicit Arms(Semantics &rules) : rules(rules) {
    for (mlir::Region &region : regions)
      region.emplaceBlock();
  }

  void enter(size_t arm) { rules.b.setInsertionPointToEnd(&regions[arm].front()); }

  /// The pattern for a value that is `a` or `b`. Null stands for an arm whose value is never read.
  Value merge(const Value *a, const Value *b) {
    const Value &some = a ? *a : *b;
    if (a && b && *a == *b)
      return some;
    if (const auto *tuple = some.get<Tuple>();
        tuple && (!a || !b || haveSameForm(tuple, b->get<Tuple>()))) {
      auto item = [](const Value *whole, size_t i) {
        return whole ? &(*whole->get<Tuple>()->items)[i] : nullptr;
      };
      return mapItems(*tuple, [&](size_t i) { return merge(item(a, i), item(b, i)); });
    }
    if (!a || !b)
      return some.is<Tensor>() && isInside(some.get<Tensor>()->ir) ? mergeTensors({a, b}) : some;
    if (a->is<Unknown>() || b->is<Unknown>())
      return a->is<Unknown>() ? *a : *b;
    if (!isNumeric(*a) || !isNumeric(*b))
      differ(*a, *b);
    return mergeTensors({a, b});
  }

  scf::IfOp finish(mlir::Value condition) {
    auto op =
        scf::IfOp::create(rules.b, mlir::ValueRange(yields[0]).getTypes(), condition, false, false);
    for (size_t arm : {0, 1}) {
      enter(arm);
      scf::YieldOp::create(rules.b, yields[arm]);
      op->getRegion(arm).takeBody(regions[arm]);
    }
    rules.b.setInsertionPointAfter(op);
    return op;
  }

private:
  [[noreturn]] static void differ(const Value &a, const Value &b) {
    complain("is " + describe(a) + " in one branch and " + describe(b) + " in the other");
  }

  bool isInside(mlir::Value value) {
    return value.getParentRegion() == &regions[0] || value.getParentRegion() == &regions[1];
  }

  Value mergeTensors(std::array<const Value *, 2> values) {
    const Type type = values[0] && values[1] && (values[0]->isNumber() || values[1]->isNumber())
                          ? Type{Semantics::commonType(*values[0], *values[1])}
                          : Semantics::typeOf(*values[values[0] ? 0 : 1]);
    std::array<Tensor, 2> tensors;
    for (size_t arm : {0, 1}) {
      enter(arm);
      if (!values[arm])
        tensors[arm] = {rules.b.zero(values[1 - arm]->get<Tensor>()->ir.getType()), type};
      else
        tensors[arm] = values[arm]->isNumber() ? rules.convert(*values[arm], type)
                                               : *values[arm]->get<Tensor>();
    }
    if (tensors[0].type != tensors[1].type || tensors[0].shape() != tensors[1].shape())
      differ(tensors[0], tensors[1]);
    const mlir::Value exact = tensors[0].exact ? tensors[0].exact : tensors[1].exact;
    for (size_t arm : {0, 1}) {
      enter(arm);
      append(rules, tensors[arm], exact != nullptr, yields[arm]);
    }
    return Tensor{nullptr, type, exact};
  }

public:
  std::array<llvm::SmallVector<mlir::Value>, 2> yields;

private:
  Semantics &rules;
  std::array<mlir::Region, 2> regions;
};

} // namespace

Value Evaluator::evaluateTest(const Expr &expr) {
  return at(expr.span, [&]() -> Value {
    const Value value = toCompileTime(evaluateKnown(expr));
    const auto *tensor = value.get<Tensor>();
    if (!tensor)
      return isTruthy(value);
    if (llvm::product_of(tensor->shape()) != 1)
      complain("a condition must be a scalar, but this is " + describe(value) + "; use tl.where");
    emitAt(expr.span);
    return semantics().reshape(semantics().toBool(value), {});
  });
}

void Evaluator::branch(const Value &test, llvm::function_ref<void()> whenTrue,
                       llvm::function_ref<void()> whenFalse) {
  if (const auto *known = test.get<bool>())
    return *known ? whenTrue() : whenFalse();

  ir::Builder &b = semantics().b;
  const mlir::Location location = b.getLoc();
  const mlir::OpBuilder::InsertPoint outside = b.saveInsertionPoint();
  Arms arms(semantics());
  std::array<State, 2> states = {frame->state, frame->state};
  for (size_t arm : {0, 1}) {
    arms.enter(arm);
    frame->state = std::move(states[arm]);
    arm == 0 ? whenTrue() : whenFalse();
    states[arm] = std::move(frame->state);
  }
  b.setLoc(location);

  // A variable that cannot be merged is an error only if it is used afterwards.
  State merged;
  auto variableOf = [&](State &state, StringRef name) {
    return state.hasReturned == Value(true) ? nullptr : &state.variables[name];
  };
  for (State &state : states) {
    for (StringRef name : llvm::to_vector(llvm::make_first_range(state.variables))) {
      if (merged.variables.contains(name) || state.hasReturned == Value(true))
        continue;
      const size_t yielded = arms.yields[0].size();
      try {
        if (llvm::any_of(states, [&](State &other) {
              return other.hasReturned != Value(true) && !other.variables.contains(name);
            }))
          complain("is assigned in only one branch");
        merged.variables[name] =
            arms.merge(variableOf(states[0], name), variableOf(states[1], name));
      } catch (const Complaint &complaint) {
        for (auto &yields : arms.yields)
          yields.truncate(yielded);
        merged.variables[name] =
            Unknown{"", "'" + name.str() + "' " + complaint.message + " of a run-time 'if'"};
      }
    }
  }
  try {
    if (states[0].result || states[1].result)
      merged.result = arms.merge(states[0].result ? &*states[0].result : nullptr,
                                 states[1].result ? &*states[1].result : nullptr);
  } catch (const Complaint &complaint) {
    complain("the result " + complaint.message);
  }
  const bool returnsIfTrue =
      states[0].hasReturned == Value(true) && states[1].hasReturned == Value(false);
  merged.hasReturned =
      returnsIfTrue ? test : arms.merge(&states[0].hasReturned, &states[1].hasReturned);

  b.restoreInsertionPoint(outside);
  mlir::ValueRange results = arms.finish(test.get<Tensor>()->ir).getResults();
  for (auto &[name, value] : merged.variables)
    value = fill(value, results);
  if (merged.result)
    merged.result = fill(*merged.result, results);
  merged.hasReturned = fill(merged.hasReturned, results);
  frame->state = std::move(merged);
}

void Evaluator::unlessReturned(llvm::function_ref<void()> action) {
  const Value hasReturned = frame->state.hasReturned;
  branch(
      hasReturned, [&] { frame->state.hasReturned = true; },
      [&] {
        frame->state.hasReturned = false;
        frame->state.result.reset();
        action();
      });
}

Value Evaluator::evaluateConditional(const Expr &expr) {
  const Value test = evaluateTest(*expr.operands[0]);
  if (const auto *known = test.get<bool>())
    return evaluate(*expr.operands[*known ? 1 : 2]);
  // No variable can have this name.
  constexpr StringRef chosen = "... if ... else ...";
  branch(
      test, [&] { setVariable(chosen, evaluateKnown(*expr.operands[1])); },
      [&] { setVariable(chosen, evaluateKnown(*expr.operands[2])); });
  Value value = frame->state.variables.lookup(chosen);
  frame->state.variables.erase(chosen);
  requireKnown(value);
  return value;
}

/// The variables that a run-time loop carries: those that exist before it and that it assigns.
class Evaluator::LoopState {
public:
  LoopState(Evaluator &evaluator, const Stmt &loop)
      : evaluator(evaluator), rules(evaluator.semantics()), loop(loop),
        before(evaluator.frame->state.variables), inLoop(evaluator.frame->isInLoop, true) {
    for (auto &[name, value] : before)
      if (llvm::any_of(
              loop.body,
              [&](const Stmt *stmt) { return llvm::binary_search(stmt->boundNames, name); }) &&
          !value.is<Unknown>() && (loop.targets.empty() || loop.targets[0]->text != name))
        patterns.emplace_back(name, carry(value));
  }

  /// Makes the carried variables refer to `values`, at the start of a region or after the loop.
  void bind(mlir::ValueRange values) {
    evaluator.frame->state.variables = before;
    for (const auto &[name, pattern] : patterns)
      evaluator.setVariable(name, fill(pattern, values));
  }

  /// The values of the carried variables at the end of the body.
  llvm::SmallVector<mlir::Value> collect() {
    llvm::SmallVector<mlir::Value> values;
    for (const auto &[name, pattern] : patterns)
      if (const Value now = evaluator.frame->state.variables.lookup(name);
          !collect(pattern, now, values))
        complain("'" + name + "' is " + describe(before.lookup(name)) + " before the loop and " +
                 describe(now) + " after its body; it must keep its type");
    return values;
  }

  void finish(mlir::Operation *op) {
    rules.b.setInsertionPointAfter(op);
    bind(op->getResults());
    for (StringRef name : loop.boundNames)
      evaluator.frame->state.variables.try_emplace(
          name, Unknown{"", "'" + name.str() + "' is assigned only inside a run-time loop"});
  }

  llvm::SmallVector<mlir::Value> initial;

private:
  Value carry(const Value &value) {
    if (const auto *tuple = value.get<Tuple>())
      return mapItems(*tuple, [&](size_t i) {
        return tuple->kind != "tuple" && (*tuple->items)[i].isNumber() ? (*tuple->items)[i]
                                                                       : carry((*tuple->items)[i]);
      });
    if (!isNumeric(value))
      return value;
    const Tensor tensor = rules.toTensor(value);
    append(rules, tensor, tensor.exact != nullptr, initial);
    return Tensor{nullptr, tensor.type, tensor.exact};
  }

  bool collect(const Value &pattern, const Value &value,
               llvm::SmallVectorImpl<mlir::Value> &values) {
    requireKnown(value);
    if (const auto *tuple = pattern.get<Tuple>())
      return haveSameForm(tuple, value.get<Tuple>()) &&
             std::ranges::equal(
                 *tuple->items, *value.get<Tuple>()->items,
                 [&](const Value &a, const Value &b) { return collect(a, b, values); });
    const auto *hole = pattern.get<Tensor>();
    if (!hole || !isNumeric(value))
      return pattern == value;
    const Tensor tensor = rules.toTensor(value);
    if (tensor.type != hole->type || tensor.ir.getType() != initial[values.size()].getType())
      return false;
    append(rules, tensor, hole->exact != nullptr, values);
    return true;
  }

  Evaluator &evaluator;
  Semantics &rules;
  const Stmt &loop;
  llvm::MapVector<StringRef, Value> before;
  std::vector<std::pair<StringRef, Value>> patterns;
  llvm::SaveAndRestore<bool> inLoop;
};

void Evaluator::executeFor(const Stmt &stmt) {
  const Value iterable = evaluateKnown(*stmt.value);
  const auto *range = iterable.get<Range>();
  if (range && range->kind == Range::Loop && frame->function->kind == FunctionInfo::Jit)
    return emitFor(stmt, *range);
  for (const Value &item : at(stmt.value->span, [&] { return iterate(iterable); })) {
    unlessReturned([&] {
      assign(*stmt.targets[0], item);
      executeBlock(stmt.body);
    });
  }
}

void Evaluator::emitFor(const Stmt &stmt, const Range &range) {
  Semantics &rules = semantics();
  ir::Builder &b = rules.b;
  emitAt(stmt.value->span);
  DType type = DType::Bool;
  for (const Value &bound : *range.bounds) {
    if (!Semantics::typeOf(bound).isInteger() ||
        llvm::product_of(rules.toTensor(bound).shape()) != 1)
      fail(stmt.value->span,
           "the bounds of a loop must be integer scalars, but one is " + describe(bound));
    type = promote(type, Semantics::typeOf(bound).dtype);
  }
  // `scf.for` counts up, in a signed type. A loop that counts down runs over the negated numbers.
  const Type counter{bitsOf(type) < 32 || type == DType::I32 ? DType::I32 : DType::I64};
  auto bound = [&](size_t i) {
    return rules.reshape(rules.convert((*range.bounds)[i], counter), {}).ir;
  };
  const mlir::Value step = bound(2), one = b.integer(step.getType(), 1);
  const mlir::Value sign =
      b.select(b.compare(arith::CmpIPredicate::slt, step, 0), b.integer(step.getType(), -1), one);
  const mlir::Value isStuck = b.equal(step, 0), start = b.mul(bound(0), sign);
  const mlir::Value stop = b.select(isStuck, start, b.mul(bound(1), sign));
  // Any positive step will do for no trips; this one keeps the real step's divisibility.
  const mlir::Value stride =
      b.select(isStuck, b.integer(step.getType(), 1 << 30), b.mul(step, sign));

  LoopState state(*this, stmt);
  auto loop = scf::ForOp::create(b, start, stop, stride, state.initial, [](auto &&...) {});
  b.setInsertionPointToStart(loop.getBody());
  state.bind(loop.getRegionIterArgs());
  assign(*stmt.targets[0], rules.cast({b.mul(loop.getInductionVar(), sign), counter}, {type}));
  executeBlock(stmt.body);
  scf::YieldOp::create(b, state.collect());
  state.finish(loop);
}

void Evaluator::executeWhile(const Stmt &stmt) {
  if (frame->function->kind != FunctionInfo::Jit) {
    while (frame->state.hasReturned == Value(false) && evaluateCondition(*stmt.value))
      executeBlock(stmt.body);
    return;
  }
  Semantics &rules = semantics();
  ir::Builder &b = rules.b;
  emitAt(stmt.value->span);
  LoopState state(*this, stmt);
  const mlir::TypeRange types = mlir::ValueRange(state.initial).getTypes();
  const llvm::SmallVector<mlir::Location> locations(types.size(), b.getLoc());
  auto loop = scf::WhileOp::create(b, types, state.initial);

  mlir::Block *test = b.createBlock(&loop.getBefore(), {}, types, locations);
  state.bind(test->getArguments());
  const Tensor goesOn = rules.toTensor(evaluateTest(*stmt.value));
  scf::ConditionOp::create(b, goesOn.ir, test->getArguments());

  state.bind(b.createBlock(&loop.getAfter(), {}, types, locations)->getArguments());
  executeBlock(stmt.body);
  scf::YieldOp::create(b, state.collect());
  state.finish(loop);
}

} // namespace tile::dsl
