#include "Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace tile::ir {
namespace {

constexpr size_t maxNesting = 256, maxAliasTokens = 4096, maxResultNumber = 65535,
                 maxCallDepth = 64, maxOps = 500'000, maxChain = 32'768;

bool isInWord(char c) { return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$'; }

/// As coarse as will do: a comment, a string, an arrow, a word with its sigil, or one character.
StringRef takeToken(StringRef text) {
  if (text.starts_with("//"))
    return text.take_until([](char c) { return c == '\n'; });
  size_t end = text.starts_with("->") ? 2 : 1;
  if (text.front() == '"') {
    for (; end < text.size() && text[end] != '"' && text[end] != '\n'; ++end)
      end += text[end] == '\\' ? 1 : 0;
    return text.take_front(end + 1);
  }
  if (StringRef("#!%^@").contains(text.front()))
    end += text.drop_front().take_while([](char c) { return isInWord(c) || c == '-'; }).size();
  return isInWord(text.front()) ? text.take_while(isInWord) : text.take_front(end);
}

/// The most ops that lead one to the next, with an error if the kernel is past a limit.
FailureOr<size_t> measureLongestChain(func::FuncOp kernel) {
  DenseMap<Operation *, size_t> chains;
  size_t longest = 0;
  const WalkResult result = kernel.walk([&](Operation *op) -> WalkResult {
    size_t chain = 0;
    for (Value operand : op->getOperands())
      chain = std::max(chain, chains.lookup(operand.getDefiningOp()));
    for (Region &region : op->getRegions())
      chain = std::max(chain, region.empty() ? 0 : chains.lookup(region.front().getTerminator()));
    longest = std::max(longest, chains[op] = chain + 1);
    if (chains.size() > maxOps)
      return op->emitError() << "the kernel has more than the limit of " << maxOps << " operations";
    if (longest > maxChain)
      return op->emitError() << "more than the limit of " << maxChain
                             << " operations lead one to the next";
    return success();
  });
  return result.wasInterrupted() ? FailureOr<size_t>(failure()) : longest;
}

class CallCounter {
public:
  /// Of a function once all is inlined.
  struct Size {
    size_t ops = 0, calls = 0;
  };

  explicit CallCounter(ModuleOp module) : symbols(module) {}

  /// Nothing after an error.
  std::optional<Size> count(func::FuncOp function, size_t depth = 0) {
    if (const auto found = sizes.find(function); found != sizes.end())
      return found->second;
    Size size;
    const WalkResult result = function.walk([&](Operation *op) -> WalkResult {
      auto call = dyn_cast<func::CallOp>(op);
      auto callee = call ? symbols.lookup<func::FuncOp>(call.getCallee()) : nullptr;
      const std::optional<Size> added =
          callee && depth < maxCallDepth ? count(callee, depth + 1) : Size{1};
      if (!added)
        return failure();
      size = {size.ops + added->ops, std::max(size.calls, callee ? added->calls + 1 : 0)};
      if (depth + size.calls > maxCallDepth)
        return op->emitError() << "calls recurse, or nest deeper than the limit of "
                               << maxCallDepth;
      if (size.ops > maxOps)
        return op->emitError() << "this inlines to more than the limit of " << maxOps << " ops";
      return success();
    });
    return result.wasInterrupted() ? std::nullopt : std::optional(sizes[function] = size);
  }

private:
  SymbolTable symbols;
  DenseMap<Operation *, Size> sizes;
};

} // namespace

void checkTextLimits(const dsl::SourceFile &file) {
  // For each alias, its tokens with the aliases in them spelled out.
  llvm::StringMap<size_t> aliases;
  size_t nesting = 0, *aliasTokens = nullptr;
  StringRef previous;
  for (StringRef rest = file.text(); !(rest = rest.ltrim()).empty();) {
    const StringRef token = takeToken(rest);
    const auto offset = static_cast<uint32_t>(token.begin() - file.text().begin());
    auto refuse = [&](const Twine &why) {
      throw SourceError(dsl::formatDiagnostic("error", why, dsl::Span{&file, offset, offset + 1}));
    };
    rest = rest.drop_front(token.size());
    if (token.starts_with("//"))
      continue;
    if (StringRef("([{<").contains(token.front()) && ++nesting > maxNesting)
      refuse("brackets nest deeper than the limit of " + Twine(maxNesting));
    nesting -= nesting && StringRef(")]}>").contains(token.front()) ? 1 : 0;
    if (token == "affine_map" || token == "affine_set")
      refuse("a kernel cannot use '" + token + "'");
    if (size_t number = 0; token.starts_with("#") && !token.drop_front().getAsInteger(10, number) &&
                           number > maxResultNumber)
      refuse("a result's number is at most " + Twine(maxResultNumber));

    if (!nesting && token == "=" && (previous.starts_with("#") || previous.starts_with("!")))
      aliasTokens = &aliases[previous];
    else if (!nesting &&
             (token == "func.func" || token == "module" || token == "\"builtin.module\""))
      aliasTokens = nullptr;
    else if (aliasTokens)
      *aliasTokens += 1 + aliases.lookup(token);
    if (aliasTokens && *aliasTokens > maxAliasTokens)
      refuse("this alias stands for more than the limit of " + Twine(maxAliasTokens) + " tokens");
    previous = token;
  }
}

void checkCallLimits(Source &source, ModuleOp module) {
  CallCounter counter(module);
  source.require([&] {
    return success(llvm::all_of(module.getOps<func::FuncOp>(), [&](func::FuncOp function) {
      return counter.count(function).has_value();
    }));
  });
}

size_t checkKernelLimits(Source &source, func::FuncOp kernel) {
  constexpr size_t stackBytesPerOp = 8192;
  FailureOr<size_t> chain;
  source.require([&] { return LogicalResult(chain = measureLongestChain(kernel)); });
  return chain.value_or(0) * stackBytesPerOp;
}

} // namespace tile::ir
