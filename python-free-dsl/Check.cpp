// Whether a kernel's syntax, names and library functions are supported, without knowing its
// arguments. Both sides of a branch count, unless the module's constants alone decide it.
#include "Evaluator/Evaluator.h"
#include "Guard.h"

#include "llvm/ADT/StringSet.h"

namespace tile::dsl {
namespace {

/// The worst thing found in a function and all that it calls.
using Finding = std::optional<EvaluationError>;

class Checker {
public:
  explicit Checker(Program &program) : program(program) {}

  Finding check(const FunctionInfo &function) {
    // The entry is empty while it is being worked out, which ends a recursion.
    const auto [entry, isNew] = findings.try_emplace(function.def);
    if (isNew) {
      Walk walk{*this, *function.module, isPlainPython(function)};
      walk.visit(*function.def);
      entry->second = walk.worst;
    }
    return entry->second;
  }

private:
  struct Walk {
    void add(const Finding &finding) {
      if (finding && (!worst || (worst->needsHost && !finding->needsHost)))
        worst = finding;
    }
    void refuse(Span span, const Twine &why) { add(EvaluationError{why.str(), {span}}); }

    void visit(const FunctionDef &def) {
      if (def.firstError)
        return add(EvaluationError::of(*def.firstError));
      for (const ParameterDef &parameter : def.parameters)
        locals.insert(parameter.name);
      for (const Stmt *stmt : def.body)
        locals.insert_range(stmt->boundNames);
      visit(def.body);
    }

    void visit(const Block &block) {
      for (const Stmt *stmt : block)
        visit(*stmt);
    }

    void visit(const Stmt &stmt) {
      if (const std::optional<std::string> why = explainUnsupported(stmt))
        return refuse(stmt.span, *why);
      // A `raise` only rules out some arguments.
      if (stmt.kind == Stmt::Raise)
        return;
      if (const std::optional<bool> isTaken =
              stmt.kind == Stmt::If ? decide(*stmt.value) : std::nullopt)
        return visit(*isTaken ? stmt.body : stmt.otherwise);
      if (stmt.value)
        visit(*stmt.value);
      visit(stmt.body);
      visit(stmt.otherwise);
    }

    bool usesLocals(const Expr &expr) const {
      return expr.kind == Expr::Name
                 ? locals.contains(expr.text)
                 : llvm::any_of(expr.operands, [&](const Expr *part) { return usesLocals(*part); });
    }

    std::optional<bool> decide(const Expr &condition) {
      try {
        if (!usesLocals(condition))
          return Evaluator(checker.program, module).evaluateCondition(condition);
      } catch (const EvaluationError &) { // NOLINT(bugprone-empty-catch): `visit` reports it.
      }
      return std::nullopt;
    }

    /// Gives the function that `expr` names, if it does.
    std::shared_ptr<const FunctionInfo> visit(const Expr &expr) {
      if (!dottedName(expr).empty() && !usesLocals(expr))
        return resolve(expr);
      if (expr.kind == Expr::Unsupported)
        refuse(expr.span, expr.text + " is not supported in a kernel");
      if (expr.kind == Expr::Attribute && !isAttributeOfAnyValue(checker.program, expr.text))
        refuse(expr.span, "no value has an attribute '" + expr.text + "'");
      if (expr.kind == Expr::Lambda)
        visit(*expr.function);
      for (const Expr *part : expr.operands)
        if (part->kind == Expr::For)
          bind(*part->operands[0]);
      std::shared_ptr<const FunctionInfo> callee;
      for (auto [i, part] : llvm::enumerate(expr.operands)) {
        const std::shared_ptr<const FunctionInfo> named = visit(*part);
        callee = i == 0 && expr.kind == Expr::Call ? named : callee;
        if (callee && part->kind == Expr::Keyword && !takes(*callee->def, part->text))
          refuse(part->span, "'" + callee->def->name + "' has no parameter '" + part->text + "'");
      }
      return nullptr;
    }

    void bind(const Expr &target) {
      if (target.kind == Expr::Name)
        locals.insert(target.text);
      for (const Expr *part : target.operands)
        bind(*part);
    }

    static bool takes(const FunctionDef &def, StringRef keyword) {
      return llvm::any_of(def.parameters, [&](const ParameterDef &parameter) {
        return parameter.name == keyword || parameter.kind == ParameterDef::Keywords;
      });
    }

    std::shared_ptr<const FunctionInfo> resolve(const Expr &name) {
      try {
        const Value value = Evaluator(checker.program, module).evaluateKnown(name);
        const auto *function = value.get<Function>();
        if (!function)
          return nullptr;
        const FunctionInfo &info = *function->info;
        if (info.kind == FunctionInfo::Host && !isPlain)
          refuse(name.span, "'" + info.def->name + "' is host code, since it has no @triton.jit");
        else if (info.kind == FunctionInfo::Native && !info.builtin)
          refuse(name.span, "'" + info.def->name + "' is not supported yet");
        else if (checker.program.depth >= maxCallDepth)
          refuse(name.span, "calls nest deeper than the limit of " + Twine(maxCallDepth));
        else if (const llvm::SaveAndRestore deeper(checker.program.depth,
                                                   checker.program.depth + 1);
                 !info.module->isLibrary)
          add(checker.check(info));
        return function->info;
      } catch (const EvaluationError &error) {
        add(error);
        return nullptr;
      }
    }

    Checker &checker;
    Module &module;
    bool isPlain;
    llvm::StringSet<> locals;
    Finding worst;
  };

  Program &program;
  std::map<const FunctionDef *, Finding> findings;
};

} // namespace

std::vector<KernelSupport> Frontend::check() {
  return guarded([&] {
    Module &module = program->main();
    Checker checker(*program);
    std::vector<KernelSupport> kernels;
    for (const FunctionDef *def : findDecorated()) {
      Finding finding;
      try {
        const std::optional<Value> value = program->lookUp(module, def->name);
        if (!value || (!isKernel(*def, *value) && !dsl::isPointwise(value)))
          continue;
        if (const auto *unknown = value->get<Unknown>())
          finding = {unknown->reason, {def->nameSpan}, /*needsHost=*/true};
        else
          finding = checker.check(*value->get<Function>()->info);
      } catch (const EvaluationError &error) {
        finding = error;
      }
      KernelSupport &kernel = kernels.emplace_back(def->name.str());
      kernel.position = formatPosition(finding && !finding->chain.empty() ? finding->chain.front()
                                                                          : def->nameSpan);
      if (finding) {
        kernel.verdict =
            finding->needsHost ? KernelSupport::NeedsValues : KernelSupport::Unsupported;
        kernel.reason = finding->message;
      }
    }
    if (kernels.empty() && module.tree->firstError)
      throw EvaluationError::of(*module.tree->firstError);
    return kernels;
  });
}

} // namespace tile::dsl
