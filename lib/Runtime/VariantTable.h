// Finds the code for a launch, and compiles it the first time.
//
// A lookup has two steps. Types, constants and options select a `TypedKernel`, which knows which
// arguments feed addresses. The facts of those arguments alone then select a variant. Both steps
// match exactly, so the code that a launch gets never depends on the launches before it.
#pragma once

#include "BoundArguments.h"
#include "tile/Runtime/Backend.h"

#include <atomic>
#include <mutex>

namespace tile {

/// A list that only grows, so that readers need no lock. Writers hold the table's mutex.
template <typename Entry> class GrowingList {
public:
  template <typename Predicate> Entry *find(Predicate matches) const {
    for (Node *node = head.load(std::memory_order_acquire); node; node = node->next)
      if (matches(*node->entry))
        return node->entry.get();
    return nullptr;
  }

  Entry &add(std::unique_ptr<Entry> entry) {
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
};

class VariantTable {
public:
  explicit VariantTable(std::shared_ptr<const KernelSource> source);

  /// Also lists the run-time arguments in `runtimeArguments`, in the order that the code takes
  /// them.
  const Executable &lookUp(const BoundArguments &arguments, const Grid &grid, Backend &device,
                           const Argument **runtimeArguments);

  const std::shared_ptr<const KernelSource> source;
  /// The defaults of the parameters, as arguments.
  std::vector<Argument> defaults;
  std::atomic<size_t> variantCount = 0;

private:
  struct Variant {
    Backend *device;
    std::vector<uint8_t> key;
    std::unique_ptr<Executable> executable;
  };

  struct Instance {
    std::vector<uint64_t> key;
    /// The string and expression arguments, by parameter.
    std::vector<std::pair<size_t, std::string>> texts;
    std::vector<size_t> runtimeParameters;
    std::unique_ptr<TypedKernel> kernel;
    GrowingList<Variant> variants;
  };

  Instance &findInstance(const BoundArguments &arguments);

  GrowingList<Instance> instances;
  std::mutex compiling;
};

} // namespace tile
