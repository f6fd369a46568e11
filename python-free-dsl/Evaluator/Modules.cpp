#include "Evaluator/Modules.h"

#include "Evaluator/Evaluator.h"
#include "Frontend.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstdio>
#include <mutex>

namespace tile::dsl {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

static std::string joinPath(StringRef folder, const Twine &name) {
  llvm::SmallString<256> joined(folder);
  path::append(joined, name);
  return joined.str().str();
}

static std::string realPath(StringRef file) {
  llvm::SmallString<256> real;
  return fs::real_path(file.empty() ? "." : file, real) ? file.str() : real.str().str();
}

/// `stem.tile` or `stem.py`, or empty.
static std::string findSource(const std::string &stem) {
  for (const char *extension : {".tile", ".py"})
    if (fs::is_regular_file(stem + extension))
      return stem + extension;
  return "";
}

StringRef getLibraryText(StringRef name) {
  for (const auto &[module, text] : getLibrarySources())
    if (module == name)
      return text;
  return {};
}

/// Each is parsed once in a process.
static std::shared_ptr<const Tree> parseLibrary(StringRef name) {
  static std::mutex mutex;
  static llvm::StringMap<std::shared_ptr<const Tree>> trees;
  const StringRef text = getLibraryText(name);
  if (text.empty())
    return nullptr;
  std::scoped_lock lock(mutex);
  std::shared_ptr<const Tree> &tree = trees[name];
  if (!tree)
    tree = parseFile(std::make_unique<SourceFile>("<" + name.str() + ">", text));
  return tree;
}

Program::Program(std::unique_ptr<SourceFile> file, SourceOptions sourceOptions)
    : options(std::move(sourceOptions)) {
  const std::string where = file->path(), folder = path::parent_path(where).str();
  mainModule = &modules[realPath(where)];
  *mainModule = {.name = path::stem(where).str(),
                 .tree = parseFile(std::move(file)),
                 .folder = folder,
                 .isPackage = path::stem(where) == "__init__"};

  roots = {folder};
  llvm::append_range(roots, options.importPaths);
  // A file inside a package can import that package by its name.
  std::string root = realPath(folder);
  while (path::has_parent_path(root) && !findSource(joinPath(root, "__init__")).empty())
    root = path::parent_path(root).str();
  roots.push_back(root);
}

Module *Program::findLibrary(StringRef name) {
  std::string key = "<" + name.str() + ">";
  if (auto found = modules.find(key); found != modules.end())
    return &found->second;
  std::shared_ptr<const Tree> tree = parseLibrary(name);
  return tree ? &(modules[key] = {.name = name.str(),
                                  .tree = tree,
                                  .isPackage = true,
                                  .isLibrary = true})
              : nullptr;
}

Module &Program::library(StringRef name) { return *findLibrary(name); }

Module *Program::load(StringRef folder, StringRef name, Module *importer, uint32_t position) {
  const std::pair place(folder.str(), name.str());
  if (const auto found = searches.find(place); found != searches.end())
    return found->second;
  Module *module = search(folder, name, importer, position);
  return searches[place] = module;
}

Module *Program::search(StringRef folder, StringRef name, Module *importer, uint32_t position) {
  const std::string stem = name.empty() ? folder.str() : joinPath(folder, name);
  std::string file = findSource(joinPath(stem, "__init__"));
  bool isPackage = true;
  if (file.empty() && !name.empty()) {
    file = findSource(stem);
    isPackage = file.empty();
  }
  if (file.empty() && !stem.empty() && !fs::is_directory(stem))
    return nullptr;

  const std::string key = realPath(file.empty() ? stem : file);
  if (auto found = modules.find(key); found != modules.end())
    return &found->second;
  std::shared_ptr<const Tree> tree;
  try {
    tree = file.empty() ? nullptr : parseFile(SourceFile::read(file));
  } catch (const Error &error) {
    complain(error.what());
  }
  return &(modules[key] = {.name = path::filename(realPath(stem)).str(),
                           .tree = tree,
                           .folder = isPackage ? stem : folder.str(),
                           .isPackage = isPackage,
                           .importer = importer,
                           .importedAt = position});
}

Module *Program::findRoot(Module &from, uint32_t position, StringRef name) {
  if (Module *builtIn = name.starts_with("_") && !from.isLibrary ? nullptr : findLibrary(name))
    return builtIn;
  // As in Python, a bare folder counts only if no root has a real module of that name.
  Module *bare = nullptr;
  for (const std::string &root : roots) {
    Module *module = load(root, name, &from, position);
    if (module && module->tree)
      return module;
    bare = bare ? bare : module;
  }
  return bare;
}

Value Program::importModule(Module &from, uint32_t position, unsigned level, StringRef dotted) {
  const Unknown missing{dotted.str(), "module '" + std::string(level, '.') + dotted.str() +
                                          "' was not found; add the folder that holds it with -I"};
  llvm::SmallVector<StringRef> parts;
  dotted.split(parts, '.', -1, /*KeepEmpty=*/false);

  Module *module = nullptr;
  if (level == 0) {
    module = findRoot(from, position, parts.front());
    parts.erase(parts.begin());
  } else {
    std::string folder = from.folder;
    for (unsigned up = 1; up < level; ++up)
      folder = path::parent_path(realPath(folder)).str();
    module = load(folder, "", &from, position);
  }
  for (StringRef part : parts) {
    if (Module *file =
            module && module->isLibrary ? findLibrary(module->name + "." + part.str()) : nullptr) {
      module = file;
    } else if (module && module->isLibrary) {
      Value inner = member(*module, part);
      if (!inner.is<Module *>())
        return Unknown{dotted.str(), "'" + dotted.str() + "' is host code"};
      module = *inner.get<Module *>();
    } else if (module) {
      module = module->isPackage ? load(module->folder, part, &from, position) : nullptr;
    }
  }
  return module ? Value(module) : missing;
}

Value Program::import(Module &from, uint32_t position, const Import &import) {
  if (std::optional<Value> builtIn = lookUp(library("_flag_gems"), import.member))
    return *builtIn;
  Value source = importModule(from, position, import.level, import.module);
  if (import.member.empty() && import.alias.empty())
    return importModule(from, position, 0, import.boundName());
  if (import.member.empty() || import.member == "*")
    return source;
  if (const auto *unknown = source.get<Unknown>())
    return Unknown{unknown->name + "." + import.member.str(), unknown->reason};

  Module &module = **source.get<Module *>();
  for (Module *inner = &from; inner->importer; inner = inner->importer)
    if (inner->importer == &module)
      if (std::optional<Value> sofar = findMember(module, import.member, inner->importedAt))
        return *sofar;
  return member(module, import.member);
}

std::optional<Value> Program::findMember(Module &module, StringRef name, uint32_t before) {
  if (std::optional<Value> value = lookUp(module, name, before))
    return value;
  Module *inner = module.isLibrary   ? findLibrary(module.name + "." + name.str())
                  : module.isPackage ? load(module.folder, name, nullptr, 0)
                                     : nullptr;
  return inner ? std::optional<Value>(inner) : std::nullopt;
}

Value Program::member(Module &module, StringRef name) {
  if (std::optional<Value> value = findMember(module, name))
    return *value;
  if (module.tree && module.tree->firstError)
    throw EvaluationError::of(*module.tree->firstError);
  complain("module '" + module.name + "' has no '" + name + "'");
}

std::optional<Value> Program::findDefine(StringRef name) {
  if (auto found = provided.find(name); found != provided.end())
    return found->second;
  for (const std::string &key : {name.str(), name.str() + "()"})
    if (auto found = options.defines.find(key); found != options.defines.end())
      return Evaluator::forCommandLine(*this).evaluate(
          parseExpression(found->second, "the value of '" + key + "'"));
  return std::nullopt;
}

const Expr &Program::parseExpression(StringRef text, StringRef role) {
  std::unique_ptr<Tree> &tree = expressions[text];
  if (!tree)
    tree = dsl::parseExpression(std::make_unique<SourceFile>("<expression>", text));
  if (tree->firstError)
    throw Error((role + " is not an expression: " + tree->firstError->text +
                 formatContext(tree->firstError->errorSpan))
                    .str());
  return *tree->body.front()->value;
}

const SourceFile *Program::findFile(StringRef file) const {
  for (const auto &[key, module] : modules)
    if (module.tree && module.tree->file->path() == file)
      return module.tree->file.get();
  return nullptr;
}

void Program::log(const std::string &message) {
  ++messages;
  if (options.log)
    options.log(message);
  else
    std::fputs((message + "\n").c_str(), stderr);
}

void Program::warnOnce(const std::string &message) {
  ++messages;
  if (warnings.insert(message).second)
    log(message);
}

} // namespace tile::dsl
