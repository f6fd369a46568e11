// Finds what a top-level name is bound to, through `if`, `try` and star imports.
#include "Evaluator/Constants.h"
#include "Evaluator/Evaluator.h"

#include "llvm/ADT/ScopeExit.h"

namespace tile::dsl {
namespace {

bool contains(const Block &block, uint32_t position) {
  return !block.empty() && block.front()->span.begin <= position &&
         position < block.back()->span.end;
}

class NameSearch {
public:
  NameSearch(Program &program, Module &module, StringRef name, uint32_t before)
      : program(program), module(module), name(name), before(before) {}

  std::optional<Value> run() {
    Block binders;
    for (StringRef key : {name, StringRef("*")})
      if (const auto found = module.tree->binders.find(key); found != module.tree->binders.end())
        llvm::append_range(binders, found->second);
    std::ranges::sort(binders, {}, [](const Stmt *stmt) { return stmt->span.begin; });
    binders.erase(llvm::unique(binders), binders.end());
    search(binders);
    if (candidates.size() <= 1)
      return candidates.empty() ? std::nullopt : std::optional(candidates.front());
    return Unknown{name.str(),
                   "'" + name.str() +
                       "' has several meanings, and the choice needs host code: " + doubt};
  }

private:
  /// Whether a branch can run to its end under Triton 3.6.
  enum Outlook : uint8_t { Fails, Doubtful, Succeeds };

  /// Adds the values that the name may have after `block`, and returns whether it surely binds it.
  bool search(const Block &block) {
    return llvm::any_of(llvm::reverse(block), [&](const Stmt *stmt) {
      bool mayBind = llvm::binary_search(stmt->boundNames, name) ||
                     (!stmt->boundNames.empty() && stmt->boundNames.front() == "*");
      return mayBind && stmt->span.begin < before && searchStatement(*stmt);
    });
  }

  bool searchStatement(const Stmt &stmt) {
    for (const Block *branch : {&stmt.body, &stmt.otherwise})
      if (contains(*branch, before))
        return search(*branch);
    switch (stmt.kind) {
    case Stmt::If:
      return searchIf(stmt);
    case Stmt::Try:
      return search(stmt.finally) || searchTry(stmt);
    case Stmt::With:
      if (stmt.targets.empty())
        return search(stmt.body);
      [[fallthrough]];
    default:
      std::optional<Value> value = bind(stmt);
      if (value && !llvm::is_contained(candidates, *value))
        candidates.push_back(*value);
      return value.has_value();
    }
  }

  bool searchBoth(const Stmt &stmt, std::string why) {
    if (doubt.empty())
      doubt = std::move(why);
    bool first = search(stmt.body);
    return search(stmt.otherwise) && first;
  }

  bool searchIf(const Stmt &stmt) {
    std::optional<bool> isTaken;
    std::string why;
    try {
      isTaken = Evaluator(program, module, stmt.span.begin).evaluateCondition(*stmt.value);
    } catch (const EvaluationError &error) {
      why = "at " + formatPosition(stmt.value->span) + ", " + error.message;
    }
    if (!isTaken && assess(stmt.body, /*onlyImports=*/true) == Fails)
      isTaken = false;
    else if (!isTaken && assess(stmt.otherwise, /*onlyImports=*/true) == Fails)
      isTaken = true;
    return isTaken ? search(*isTaken ? stmt.body : stmt.otherwise) : searchBoth(stmt, why);
  }

  bool searchTry(const Stmt &stmt) {
    Outlook outlook = assess(stmt.body, /*onlyImports=*/false);
    if (outlook == Fails)
      return search(stmt.otherwise);
    if (outlook == Succeeds || assess(stmt.otherwise, /*onlyImports=*/true) == Fails)
      return search(stmt.body);
    return searchBoth(stmt, "the 'try' at " + formatPosition(stmt.span) +
                                " may or may not fail; pass -D " + name.str() + "=VALUE");
  }

  Outlook assess(const Block &block, bool onlyImports) {
    Outlook outlook = Succeeds;
    for (const Stmt *stmt : block) {
      try {
        Evaluator evaluator(program, module, stmt->span.begin);
        if (stmt->kind == Stmt::Raise)
          return Fails;
        for (const Import &import : stmt->imports)
          if (isMissing(evaluator.evaluateImport(import)))
            outlook = Doubtful;
        if (stmt->kind == Stmt::Try && assess(stmt->body, onlyImports) == Fails)
          outlook = std::min(outlook, assess(stmt->otherwise, onlyImports));
        if (!onlyImports && (stmt->kind == Stmt::Assign || stmt->kind == Stmt::Expression) &&
            evaluator.evaluate(*stmt->value).is<Unknown>())
          outlook = Doubtful;
      } catch (const EvaluationError &error) {
        // Only a missing import or attribute is sure to fail in Python too.
        if (!error.needsHost &&
            (stmt->kind == Stmt::Imports || (stmt->value && !dottedName(*stmt->value).empty())))
          return Fails;
        outlook = Doubtful;
      }
    }
    return outlook;
  }

  static bool isMissing(const Value &value) {
    const auto *unknown = value.get<Unknown>();
    return unknown && !StringRef(unknown->name).starts_with("triton.");
  }

  /// Nothing if the statement does not bind the name after all, or is reached again through a
  /// cycle.
  std::optional<Value> bind(const Stmt &stmt) {
    Module::Bindings &bindings = module.bindings[program.callsPlainFunctions && !module.isLibrary];
    auto [entry, isNew] = bindings.try_emplace({&stmt, name.str()});
    if (!isNew)
      return entry->second;
    llvm::scope_exit forgetMiss([&] {
      if (!entry->second)
        bindings.erase(entry);
    });
    try {
      entry->second = evaluateBinding(stmt);
    } catch (const EvaluationError &error) {
      if (!error.needsHost)
        throw;
      entry->second = setByHost(stmt, ": " + error.message);
    }
    return entry->second;
  }

  Unknown setByHost(const Stmt &stmt, const std::string &detail = "") const {
    return {name.str(),
            "'" + name.str() + "' is set by host code at " + formatPosition(stmt.span) + detail};
  }

  std::optional<Value> evaluateBinding(const Stmt &stmt) {
    Evaluator evaluator(program, module, stmt.span.begin);
    if (stmt.kind == Stmt::Imports) {
      for (const Import &import : llvm::reverse(stmt.imports))
        if (import.member == "*" || import.boundName() == name)
          return import.member == "*" ? findExported(evaluator.evaluateImport(import))
                                      : evaluator.evaluateImport(import);
      return std::nullopt;
    }
    if (!llvm::is_contained({Stmt::Assign, Stmt::Update, Stmt::Def, Stmt::Invalid}, stmt.kind))
      return llvm::is_contained(stmt.boundNames, name) ? std::optional<Value>(setByHost(stmt))
                                                       : std::nullopt;
    return evaluator.evaluateBinding(stmt, name);
  }

  std::optional<Value> findExported(const Value &source) {
    if (!source.is<Module *>())
      return std::nullopt;
    Module &from = **source.get<Module *>();
    std::optional<Value> all =
        from.isLibrary || name == "__all__" ? std::nullopt : program.lookUp(from, "__all__");
    if (all && all->is<Tuple>())
      return llvm::is_contained(iterate(*all), Value(name.str())) ? program.findMember(from, name)
                                                                  : std::nullopt;
    return name.starts_with("_") ? std::nullopt : program.lookUp(from, name);
  }

  Program &program;
  Module &module;
  StringRef name;
  uint32_t before;
  std::vector<Value> candidates;
  std::string doubt;
};

} // namespace

std::optional<Value> Program::lookUp(Module &module, StringRef name, uint32_t before) {
  if (!module.tree)
    return std::nullopt;
  std::optional<Value> value = module.isLibrary || !hasDefines() ? std::nullopt : findDefine(name);
  if (value)
    return value;
  if (llvm::is_contained(module.tree->globals, name))
    return Unknown{name.str(), "'" + name.str() + "' is assigned by a host function"};
  return NameSearch(*this, module, name, before).run();
}

} // namespace tile::dsl
