// Files as Python modules: finding and loading them, and looking up their top-level names.
//
// Host code is never run. A name is resolved only when a kernel uses it, by searching backwards for
// the statement that binds it and evaluating that statement alone.
#pragma once

#include "Evaluator/Value.h"
#include "tile/Compiler/SourceOptions.h"

#include "llvm/ADT/StringMap.h"

#include <map>
#include <set>

namespace tile::dsl {

/// The position after every statement.
inline constexpr uint32_t endOfFile = ~0U;

struct Module {
  std::string name;
  /// Null for a folder without `__init__.py`.
  std::shared_ptr<const Tree> tree;
  /// Where relative imports start; for a package, also where its submodules are.
  std::string folder;
  bool isPackage = false;
  /// Part of `stdlib/`.
  bool isLibrary = false;

  /// The import that loaded it. In a cycle, it sees its importer only as far as that statement.
  Module *importer = nullptr;
  uint32_t importedAt = 0;

  /// What each statement binds a name to; empty while that is being worked out.
  /// The second holds what was found while `Program::callsPlainFunctions`.
  using Bindings = std::map<std::pair<const Stmt *, std::string>, std::optional<Value>>;
  std::array<Bindings, 2> bindings;
};

/// A file, and all that it imports. It keeps the text as it was when first read.
class Program {
public:
  Program(std::unique_ptr<SourceFile> file, SourceOptions options);

  // Modules.cpp
  Module &main() { return *mainModule; }
  /// A module of `stdlib/`.
  Module &library(StringRef name);
  /// What an import statement at `position` in `from` binds.
  Value import(Module &from, uint32_t position, const Import &import);
  /// `module.name`, which may be a submodule.
  std::optional<Value> findMember(Module &module, StringRef name, uint32_t before = endOfFile);
  Value member(Module &module, StringRef name);
  /// The value that `-D` gives.
  std::optional<Value> findDefine(StringRef name);
  bool hasDefines() const { return !options.defines.empty() || !provided.empty(); }
  /// Parses text from a command line or a launch. Throws an `Error` that starts with `role`.
  const Expr &parseExpression(StringRef text, StringRef role);

  const SourceFile *findFile(StringRef path) const;
  void log(const std::string &message);
  void warnOnce(const std::string &message);

  // Names.cpp
  /// The value that a top-level name has just before the offset `before`.
  std::optional<Value> lookUp(Module &module, StringRef name, uint32_t before = endOfFile);

  // Snapshot.cpp
  void readReachableFiles();
  /// A digest of the options, the files that have been read, and the searches for them.
  std::string fingerprint() const;

  /// In a list of configs or a heuristic, a function with no `@jit` is evaluated as far as it keeps
  /// to the language.
  bool callsPlainFunctions = false;
  /// How often something was to be printed.
  uint64_t messages = 0;
  /// Evaluations in progress, which share the C++ stack.
  unsigned depth = 0;
  /// Names that C++ gives to the source, as `-D` does.
  llvm::StringMap<Value> provided;

private:
  Module *findLibrary(StringRef name);
  Module *load(StringRef folder, StringRef name, Module *importer, uint32_t position);
  Module *search(StringRef folder, StringRef name, Module *importer, uint32_t position);
  Value importModule(Module &from, uint32_t position, unsigned level, StringRef path);
  Module *findRoot(Module &from, uint32_t position, StringRef name);

  SourceOptions options;
  Module *mainModule;
  /// By real path, or by name for the library.
  std::map<std::string, Module, std::less<>> modules;
  std::vector<std::string> roots;
  /// What each look into a folder for a name has found.
  std::map<std::pair<std::string, std::string>, Module *> searches;
  llvm::StringMap<std::unique_ptr<Tree>> expressions;
  std::set<std::string> warnings;
};

/// The files of `stdlib/` by module name, embedded at build time.
ArrayRef<std::pair<StringRef, StringRef>> getLibrarySources();

} // namespace tile::dsl
