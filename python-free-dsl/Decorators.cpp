#include "Decorators.h"

#include "Evaluator/Constants.h"
#include "Evaluator/Tracer.h"
#include "HostCall.h"

namespace tile::dsl {
namespace {

const Dict &toDict(const Value &value) {
  requireKnown(value);
  if (!value.is<Dict>())
    complain("expected a dict, but this is " + describe(value));
  return *value.get<Dict>();
}

/// The name of a parameter or a launch option. Empty for a hint that means nothing here.
std::string toSettable(const FunctionInfo &kernel, const Value &key) {
  std::string name = toText(key);
  if (llvm::is_contained(launchOptions, name) ||
      std::ranges::count(kernel.def->parameters, name, &ParameterDef::name))
    return name;
  if (name != "num_ctas" && name != "maxnreg")
    complain("'" + name + "' is no parameter of the kernel");
  return "";
}

Config readConfig(const FunctionInfo &kernel, const Value &value) {
  requireKnown(value);
  const auto *object = value.get<Tuple>();
  if (!object || object->kind != "config")
    complain("expected a triton.Config, but this is " + describe(value));
  const std::vector<Value> &fields = *object->items;
  if (!fields[3].is<None>())
    complain("a config has a pre_hook");
  Config config;
  auto set = [&](const Value &key, const Value &item) {
    requireKnown(item);
    const std::optional<Constant> constant = toLaunchConstant(item);
    if (!constant)
      complain("a config cannot hold " + describe(item));
    if (const std::string name = toSettable(kernel, key); !name.empty())
      config[name] = *constant;
  };
  for (auto [key, item] : llvm::zip(*toDict(fields[0]).keys, *toDict(fields[0]).values))
    set(key, item);
  for (const auto &[name, option] :
       {std::pair("num_warps", fields[1]), std::pair("num_stages", fields[2])})
    if (!option.is<None>())
      set(std::string(name), option);
  return config;
}

/// Its other arguments are about measuring, or about the buffers that Tile restores by itself.
Decorator readAutotune(const FunctionInfo &kernel, HostCall &call) {
  Decorator decorator;
  call.read("configs", [&](const Value &configs) {
    for (const Value &config : iterate(configs))
      decorator.autotune.configs.push_back(readConfig(kernel, config));
  });
  call.read("key", [&](const Value &names) {
    for (const Value &name : iterate(names))
      decorator.autotune.key.push_back(toText(name));
  });
  // A config that was meant to be pruned may give wrong results.
  call.read("prune_configs_by", [&](const Value &rules) {
    for (auto [key, rule] : llvm::zip(*toDict(rules).keys, *toDict(rules).values))
      if (toText(key) == "early_config_prune" && !rule.is<None>())
        complain("the configs are pruned by early_config_prune");
  });
  return decorator;
}

Decorator readHeuristics(Program &program, const FunctionInfo &kernel, HostCall &call) {
  Decorator decorator;
  Tracer tracer(decorator.formula);
  std::vector<Value> names, arguments;
  for (auto [i, parameter] : llvm::enumerate(kernel.def->parameters)) {
    names.emplace_back(parameter.name.str());
    arguments.push_back(tracer.argument(i));
  }
  const Value all = Dict{names, arguments};
  call.read("values", [&](const Value &rules) {
    for (auto [key, function] : llvm::zip(*toDict(rules).keys, *toDict(rules).values))
      if (std::string name = toSettable(kernel, key); !name.empty())
        decorator.heuristics.push_back(
            {std::move(name), tracer.trace([&, &function = function] {
               return Evaluator(program, *kernel.module).call(function, {{all}}, {});
             })});
  });
  return decorator;
}

} // namespace

std::vector<Decorator> readDecorators(Program &program, const FunctionInfo &kernel) {
  const llvm::SaveAndRestore mode(program.callsPlainFunctions, true);
  std::vector<Decorator> decorators;
  for (auto [isAutotune, expr] : kernel.tuning) {
    try {
      HostCall call(program, *kernel.module, *expr,
                    isAutotune ? std::vector<StringRef>{"configs", "key", "prune_configs_by"}
                               : std::vector<StringRef>{"values"},
                    /*allowsOthers=*/true);
      decorators.push_back(isAutotune ? readAutotune(kernel, call)
                                      : readHeuristics(program, kernel, call));
    } catch (const EvaluationError &error) {
      decorators.push_back({.needsHost = error.summarize()});
    }
  }
  return decorators;
}

} // namespace tile::dsl
