// Finds the code for a launch, and compiles it the first time.
//
// A lookup has two steps. Types, constants and options select a `TypedKernel`, which knows which
// arguments feed addresses. The facts of those arguments alone then select a variant. Both steps
// match exactly, so the code that a launch gets never depends on the launches before it.
#pragma once

#include "BoundsCache.h"
#include "CallForm.h"
#include "tile/Runtime/Backend.h"
#include "tile/Runtime/Kernel.h"

#include <atomic>
#include <mutex>

namespace tile {

/// A list that only grows, so that readers need no lock.
template <typename Entry> class GrowingList {
public:
  template <typename Predicate> Entry *find(Predicate matches) const {
    for (Node *node = head.load(std::memory_order_acquire); node; node = node->next)
      if (matches(*node->entry))
        return node->entry.get();
    return nullptr;
  }

  /// Adds `entry`, unless one that matches has been added meanwhile.
  template <typename Predicate> Entry &add(std::unique_ptr<Entry> entry, Predicate matches) {
    const std::scoped_lock lock(mutex);
    if (Entry *found = find(matches))
      return *found;
    Node &node = *nodes.emplace_back(std::make_unique<Node>(Node{std::move(entry), head.load()}));
    head.store(&node, std::memory_order_release);
    return *node.entry;
  }

private:
  struct Node {
    std::unique_ptr<Entry> entry;
    Node *next;
  };
  std::atomic<Node *> head = nullptr;
  std::vector<std::unique_ptr<Node>> nodes;
  std::mutex mutex;
};

/// Made by the first thread that needs it, while others compile other things. After a failure, the
/// next one tries again.
template <typename T> class MadeOnce {
public:
  template <typename Make> const T &get(Make make) {
    if (const T *known = ready.load(std::memory_order_acquire))
      return *known;
    const std::scoped_lock lock(mutex);
    if (!value)
      value = make();
    ready.store(value.get(), std::memory_order_release);
    return *value;
  }

private:
  std::atomic<const T *> ready = nullptr;
  std::unique_ptr<T> value;
  std::mutex mutex;
};

class VariantTable {
public:
  explicit VariantTable(std::shared_ptr<const KernelSource> source);

  void launch(const GridFunction &grid, std::span<const Argument> arguments,
              const Placement &placement);

  /// What a launch would say of an argument of which `facts` hold.
  static ArgumentFacts coarsen(ArgumentFacts facts, const ArgumentUse &use);

  /// A launch up to its variant, which is not looked for yet. It lives on the stack.
  class Launch;

  const std::shared_ptr<const KernelSource> source;
  /// The defaults of the parameters, as arguments.
  std::vector<Argument> defaults;
  std::atomic<size_t> variantCount = 0;

private:
  struct Variant {
    Backend *device;
    std::vector<uint8_t> key;
    const AccessNumbers *unproved;
    MadeOnce<Executable> executable;
  };

  struct Instance {
    Signature signature;
    MadeOnce<TypedKernel> kernel;
    GrowingList<Variant> variants;
    BoundsCache bounds;
  };

  /// What a launch has to look at in one run-time argument.
  struct Check {
    uint16_t parameter, slot;
    /// The bits that must be zero.
    uint32_t misalignment;
    bool mustBeOne, isMemory;
    /// For a buffer, the bytes from which it is not small.
    size_t largeBytes;
    ArgumentUse use;
  };

  struct Form : CallForm {
    using CallForm::CallForm;

    Instance *instance = nullptr;
    const TypedKernel *kernel = nullptr;
    std::vector<uint16_t> runtimeParameters, buffers, written;
    std::vector<Check> checks;
    bool checksAccesses = false;
  };

  const Form &findForm(std::span<const Argument> arguments, const Placement &placement);
  const Form &addForm(std::span<const Argument> arguments, const Placement &placement);

  GrowingList<Instance> instances;
  GrowingList<Form> forms;
  std::atomic<const Form *> lastForm = nullptr;
};

class VariantTable::Launch {
public:
  Launch(VariantTable &table, const GridFunction &evaluateGrid, std::span<const Argument> arguments,
         const Placement &placement);

  /// Compiles and loads it if it is new.
  const Executable &findExecutable() const;
  void run(const Executable &executable, Stream stream) const;

  const Signature &signature() const { return form.instance->signature; }
  Assumptions assumptions() const;
  Backend &device() const { return *form.device; }
  std::vector<Argument> writtenBuffers() const;

private:
  uint8_t classifyBuffers() const;
  const AccessNumbers *findUnproved() const;
  [[noreturn]] void refuse(const Check &check) const;

  VariantTable &table;
  const Form &form;
  /// By parameter.
  std::array<const Argument *, maxParameters> values;
  Grid grid{0};
  bool isEmpty;
  /// One byte for each check, and one of flags.
  std::array<uint8_t, maxParameters + 1> key;
  const AccessNumbers *unproved = nullptr;
};

} // namespace tile
