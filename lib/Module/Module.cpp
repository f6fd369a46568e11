#include "ModuleSource.h"

#include <charconv>
#include <cstring>
#include <fstream>
#include <sstream>

namespace tile {
namespace {

std::string chooseName(ModuleSource &source, std::string_view wanted, const std::string &what,
                       std::vector<std::string> (ModuleSource::*findAll)()) {
  if (!wanted.empty())
    return std::string(wanted);
  const std::vector<std::string> names = (source.*findAll)();
  if (names.size() == 1)
    return names.front();
  std::string list;
  for (const std::string &name : names)
    list += (list.empty() ? "" : ", ") + name;
  throw Error("'" + source.path + "' has " +
              (names.empty() ? "no " + what : "several " + what + "s; name one of " + list));
}

} // namespace

std::optional<CompileRequest::Parameter> CompileRequest::Parameter::parse(std::string_view text) {
  const size_t split = std::min(text.find_first_of(":="), text.size());
  const std::optional<ParameterType> type = parseParameterType(text.substr(0, split));
  ArgumentFacts facts{.isOne = text.substr(split) == "=1"};
  if (!type || (split < text.size() && !facts.isOne &&
                (text[split] != ':' ||
                 std::from_chars(text.begin() + split + 1, text.end(), facts.multipleOf) !=
                     std::from_chars_result{text.end(), std::errc()})))
    return std::nullopt;
  return Parameter{*type, facts};
}

Module Module::fromFile(const std::string &path, SourceOptions options) {
  if (!path.ends_with(".tilepack"))
    return Module(openSource(path, std::nullopt, std::move(options)));
  const std::ifstream file(path, std::ios::binary);
  if (!file)
    throw Error("cannot read '" + path + "': " + std::strerror(errno));
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return fromBundle(bytes.view(), path);
}

Module Module::fromSource(std::string_view text, SourceOptions options, const std::string &name) {
  return Module(openSource(name, text, std::move(options)));
}

Module Module::fromBundle(std::string_view bytes, const std::string &name) {
  return Module(openBundle(bytes, name));
}

std::vector<std::string> Module::kernelNames() const { return source->kernelNames(); }

std::vector<KernelSupport> Module::check() const { return source->check(); }

Kernel Module::kernel(std::string_view name) const {
  return Kernel(source->kernel(chooseName(*source, name, "kernel", &ModuleSource::kernelNames)));
}

std::string Module::compile(std::string_view name, const CompileRequest &request,
                            Stage stage) const {
  return source->compile(chooseName(*source, name, "kernel", &ModuleSource::kernelNames), request,
                         stage);
}

std::vector<std::string> Module::pointwiseNames() const { return source->pointwiseNames(); }
bool Module::isPointwise(std::string_view name) const { return source->isPointwise(name); }

Pointwise Module::pointwise(std::string_view name) const {
  return source->pointwise(
      chooseName(*source, name, "pointwise function", &ModuleSource::pointwiseNames), std::nullopt);
}

Pointwise Module::pointwise(std::string_view name, PointwiseSchema schema) const {
  return source->pointwise(std::string(name), std::move(schema));
}

Constant Module::evaluate(std::string_view expression) const {
  return source->evaluate(expression);
}

Grid Module::evaluateGrid(std::string_view expression, const Meta &meta) const {
  return source->evaluateGrid(expression, meta);
}

} // namespace tile
