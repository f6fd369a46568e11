// The key is made from the source as text, so a hit starts neither MLIR nor LLVM.
#include "SourceKernel.h"

#include "Compilation.h"
#include "Runtime/BoundsCache.h"
#include "Storage/Digest.h"
#include "Storage/DiskCache.h"
#include "tile/Runtime/Backend.h"
#include "tile/Target/Ptx.h"

#include "llvm/Support/Alignment.h"
#include "llvm/Support/FormatVariadic.h"

#include <link.h>

// The linker defines it: the header of the file that this code is in.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" __attribute__((visibility("hidden"))) const ElfW(Ehdr) __ehdr_start;

namespace tile::ir {
namespace {

/// The linker's hash of this library, with the LLVM and the standard library that are inside it.
/// Empty if it was linked without one, which turns the cache off.
std::string_view findBuildId() {
  const auto *base = reinterpret_cast<const char *>(&__ehdr_start);
  const ArrayRef segments(reinterpret_cast<const ElfW(Phdr) *>(base + __ehdr_start.e_phoff),
                          __ehdr_start.e_phnum);
  for (const ElfW(Phdr) &segment : segments)
    for (size_t at = 0; segment.p_type == PT_NOTE && at < segment.p_filesz;) {
      const auto &note = *reinterpret_cast<const ElfW(Nhdr) *>(base + segment.p_offset + at);
      at = llvm::alignTo(at + sizeof note + note.n_namesz, segment.p_align);
      if (note.n_type == NT_GNU_BUILD_ID)
        return {base + segment.p_offset + at, note.n_descsz};
      at = llvm::alignTo(at + note.n_descsz, segment.p_align);
    }
  return {};
}

std::string spell(const Signature &signature) {
  const CompileOptions &options = signature.options;
  std::string text =
      llvm::formatv("{0} {1} {2}", options.numWarps, options.numStages, options.contract);
  for (const Binding &binding : signature.bindings) {
    const auto *constant = std::get_if<Constant>(&binding);
    const std::string one = std::visit([](const auto &part) { return toString(part); }, binding);
    text += llvm::formatv(" {0} {1}:{2}", constant ? constant->index() + 1 : 0, one.size(), one);
  }
  return text;
}

std::string spell(const Assumptions &assumptions) {
  std::string text = llvm::formatv("{0} {1}", assumptions.disjoint, assumptions.smallBuffers);
  for (const ArgumentFacts &facts : assumptions.arguments)
    text += llvm::formatv(" {0} {1}", facts.multipleOf, facts.isOne);
  for (uint32_t access : assumptions.unproved)
    text += llvm::formatv(" #{0}", access);
  return text;
}

class CachedKernel final : public TypedKernel {
public:
  CachedKernel(std::shared_ptr<const SourceKernel> from, Signature given)
      : kernel(std::move(from)), source(*kernel->source), signature(std::move(given)) {
    const std::string detail = spell(signature);
    key = kernel->makeKey(detail);
    if (const std::optional<Archive> entry = lookUp(key);
        entry && !entry->kernels.empty() && !entry->kernels[0].signatures.empty()) {
      KernelUses::operator=(entry->kernels[0].signatures[0].uses);
      return;
    }
    const uint64_t messages = source.countMessages();
    KernelUses::operator=(getInstance());
    // A hit could not repeat what was printed, nor notice a change in a file that is not in the
    // key.
    if (source.countMessages() != messages || kernel->makeKey(detail) != key)
      key.clear();
    if (!key.empty())
      writeCache(key, {.kernels = {{.signatures = {{.uses = *this}}}}});
  }

  CompiledKernel compile(const Assumptions &assumptions, Backend &device) const override {
    if (isRecording() && kernel->recipe.empty())
      record(describeVariant(source.origin, *kernel, signature, assumptions));
    const Target target = device.target();
    const std::string variantKey =
        key.empty() ? key
                    : digestOf({key, spell(assumptions), toString(target), device.assembler(),
                                target.kind == DeviceKind::Cuda ? describeLibdevice() : ""});
    if (std::optional<Archive> entry = lookUp(variantKey); entry && !entry->code.empty())
      return std::move(entry->code.front());
    CompiledKernel code = getInstance().compile(assumptions, target);
    if (target.kind == DeviceKind::Cuda)
      code.binary = source.timer.time("assemble", [&] { return device.assemble(code.ptx); });
    if (!variantKey.empty())
      writeCache(variantKey, {.code = {code}});
    return code;
  }

  /// Only the first answer goes through the disk, which serves a run that is repeated.
  AccessNumbers findUnproved(std::span<const Argument *const> arguments,
                             const Grid &grid) const override {
    std::string proofKey;
    if (!key.empty() && !hasProved.exchange(true)) {
      std::vector<uint64_t> sizes;
      listSizes(arguments, grid, sizes);
      proofKey = digestOf({key, llvm::formatv("{0:$[ ]}", llvm::iterator_range(sizes)).str()});
    }
    if (std::optional<Archive> entry = lookUp(proofKey))
      return std::move(entry->unproved);
    const uint64_t messages = source.countMessages();
    AccessNumbers unproved = getInstance().findUnproved({arguments.data(), arguments.size()}, grid);
    if (!proofKey.empty() && source.countMessages() == messages)
      writeCache(proofKey, {.unproved = unproved});
    return unproved;
  }

private:
  std::optional<Archive> lookUp(const std::string &entry) const {
    return entry.empty() ? std::nullopt
                         : source.timer.time("read the cache", [&] { return readCache(entry); });
  }

  const Instance &getInstance() const {
    const std::scoped_lock lock(mutex);
    if (!instance)
      instance.emplace(kernel->source, *kernel, signature);
    return *instance;
  }

  const std::shared_ptr<const SourceKernel> kernel;
  Source &source;
  const Signature signature;
  /// Empty if it is not cached.
  std::string key;
  mutable std::optional<Instance> instance;
  mutable std::atomic<bool> hasProved = false;
  mutable std::mutex mutex;
};

} // namespace

SourceKernel::SourceKernel(std::shared_ptr<Source> origin, std::string kernel)
    : source(std::move(origin)) {
  name = std::move(kernel);
  source->timer.time("describe", [&] { source->describe(*this); });
}

std::string SourceKernel::makeKey(std::string_view detail) const {
  static const std::string_view buildId = findBuildId();
  return isCacheOn() && !buildId.empty()
             ? digestOf({buildId, source->fingerprint(), name, recipe, detail})
             : "";
}

std::unique_ptr<TypedKernel> SourceKernel::instantiate(const Signature &signature) const {
  return std::make_unique<CachedKernel>(shared_from_this(), signature);
}

std::optional<size_t> SourceKernel::recallTuning(const std::string &key) const {
  const std::string stored = makeKey("tuned " + key);
  const std::optional<Archive> entry = stored.empty() ? std::nullopt : readCache(stored);
  if (!entry || entry->kernels.empty() || entry->kernels[0].tuned.empty())
    return std::nullopt;
  const size_t config = entry->kernels[0].tuned.begin()->second;
  if (isRecording())
    record({.origin = source->origin, .kernel = name, .tuned = {{key, config}}});
  return config;
}

void SourceKernel::keepTuning(const std::string &key, size_t config) const {
  if (isRecording())
    record({.origin = source->origin, .kernel = name, .tuned = {{key, config}}});
  if (const std::string stored = makeKey("tuned " + key); !stored.empty())
    writeCache(stored, {.kernels = {{.tuned = {{key, config}}}}});
}

void SourceKernel::warn(const std::string &message) const {
  source->frontend.log("warning: " + message);
}

} // namespace tile::ir
