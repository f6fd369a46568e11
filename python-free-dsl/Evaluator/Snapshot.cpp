// Reads all the files that a module's functions can reach when it is opened. Later edits on disk
// then change nothing, and the cache's key is known before any kernel is evaluated.
#include "Evaluator/Evaluator.h"
#include "Storage/Digest.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace tile::dsl {
namespace {

class Reacher {
public:
  explicit Reacher(Program &program) : program(program) {}

  void run() {
    visitTopLevel(program.main().tree->body);
    while (!pending.empty()) {
      const auto [module, def] = pending.pop_back_val();
      visit(*module, *def);
    }
  }

private:
  /// A fault is reported if a kernel runs into it.
  std::optional<Value> attempt(llvm::function_ref<std::optional<Value>()> find) {
    try {
      std::optional<Value> value = find();
      if (value)
        reach(*value);
      return value;
    } catch (const EvaluationError &) {
      return std::nullopt;
    } catch (const Complaint &) {
      return std::nullopt;
    }
  }

  void reach(const Value &value) {
    if (const auto *function = value.get<Function>()) {
      if (!function->info->module->isLibrary && seen.insert(function->info->def).second)
        pending.emplace_back(function->info->module, function->info->def);
    } else if (value.is<Tuple>() || value.is<Dict>()) {
      const std::vector<Value> &items =
          value.is<Tuple>() ? *value.get<Tuple>()->items : *value.get<Dict>()->values;
      if (seen.insert(&items).second)
        for (const Value &item : items)
          reach(item);
    }
  }

  /// An imported name may be launched, or passed as an argument, with no function here using it.
  void visitTopLevel(const Block &block) {
    for (const Stmt *stmt : block) {
      if (stmt->function && !stmt->function->decorators.empty() &&
          seen.insert(stmt->function).second)
        pending.emplace_back(&program.main(), stmt->function);
      visitImports(program.main(), *stmt);
      visitTopLevel(stmt->body);
      visitTopLevel(stmt->otherwise);
    }
  }

  void visitImports(Module &module, const Stmt &stmt) {
    for (const Import &import : stmt.imports)
      attempt([&] { return program.import(module, import.span.begin, import); });
  }

  void visit(Module &module, const FunctionDef &def) {
    for (const Expr *decorator : def.decorators)
      visit(module, decorator);
    for (const ParameterDef &parameter : def.parameters) {
      visit(module, parameter.annotation);
      visit(module, parameter.defaultValue);
    }
    visit(module, def.body);
  }

  void visit(Module &module, const Block &block) {
    for (const Stmt *stmt : block) {
      visitImports(module, *stmt);
      for (const Expr *expr : llvm::concat<const Expr *const>(
               stmt->targets, std::array{stmt->value, stmt->annotation}))
        visit(module, expr);
      visit(module, stmt->body);
      visit(module, stmt->otherwise);
    }
  }

  /// Returns the value of a top-level name, or of a member of a user's module.
  std::optional<Value> visit(Module &module, const Expr *expr) {
    if (!expr)
      return std::nullopt;
    if (expr->kind == Expr::Name)
      return attempt([&] { return program.lookUp(module, expr->text); });
    if (expr->function)
      visit(module, *expr->function);
    std::optional<Value> object;
    for (const Expr *operand : expr->operands)
      object = visit(module, operand);
    Module *const *inner =
        expr->kind == Expr::Attribute && object ? object->get<Module *>() : nullptr;
    return inner && !(*inner)->isLibrary
               ? attempt([&] { return program.findMember(**inner, expr->text); })
               : std::nullopt;
  }

  Program &program;
  llvm::SmallPtrSet<const void *, 16> seen;
  llvm::SmallVector<std::pair<Module *, const FunctionDef *>> pending;
};

} // namespace

void Program::readReachableFiles() { Reacher(*this).run(); }

std::string Program::fingerprint() const {
  std::vector<std::string_view> parts = {mainModule->tree->file->path()};
  for (const auto &[name, value] : options.defines)
    parts.insert(parts.end(), {"define", name, value});
  for (const std::string &root : roots)
    parts.insert(parts.end(), {"root", root});
  for (const auto &[place, module] : searches)
    parts.insert(parts.end(), {"search", place.first, place.second,
                               !module        ? "none"
                               : module->tree ? std::string_view(module->tree->file->path())
                                              : "folder"});
  for (const auto &[key, module] : modules)
    if (!module.isLibrary && module.tree)
      parts.insert(parts.end(), {"file", key, module.tree->file->text()});
  return digestOf(parts);
}

} // namespace tile::dsl
