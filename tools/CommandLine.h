// The options and the exit statuses that tile-compile and tile-run share.
#pragma once

#include "tile/Tile.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Format.h"

#include <iostream>
#include <mutex>

namespace tile::tools {

namespace cl = llvm::cl;

/// A command line that makes no sense, as opposed to one that fails.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Assignment {
  std::string name, value;
};

inline std::vector<Assignment> parseAssignments(llvm::ArrayRef<std::string> words,
                                                const std::string &form) {
  std::vector<Assignment> assignments;
  for (const std::string &word : words) {
    const auto [name, value] = llvm::StringRef(word).split('=');
    if (name.empty() || value.empty())
      throw UsageError(("expected " + llvm::Twine(form) + ", but found '" + word + "'").str());
    assignments.push_back({name.str(), value.str()});
  }
  return assignments;
}

class StageTimes {
public:
  void add(std::string_view stage, double seconds) {
    const std::scoped_lock lock(mutex);
    auto found = std::ranges::find(stages, stage, &Stages::value_type::first);
    (found == stages.end() ? stages.emplace_back(stage, 0) : *found).second += seconds;
  }

  void print() const {
    double total = 0;
    for (const auto &[stage, seconds] : stages) {
      llvm::errs() << llvm::format("%9.3f ms  ", seconds * 1e3) << stage << "\n";
      total += seconds;
    }
    llvm::errs() << llvm::format("%9.3f ms  in all\n", total * 1e3);
  }

private:
  using Stages = std::vector<std::pair<std::string, double>>;
  Stages stages;
  std::mutex mutex;
};

struct CommonOptions {
  cl::OptionCategory category{"Options"};
  cl::opt<std::string> file{cl::Positional, cl::desc("FILE"), cl::cat(category)};
  cl::list<std::string> arguments{cl::Positional, cl::desc("NAME=VALUE..."), cl::cat(category)};
  cl::opt<std::string> kernel{"kernel", cl::value_desc("NAME"),
                              cl::desc("The kernel, if the file has several"), cl::cat(category)};
  cl::list<std::string> imports{"I", cl::Prefix, cl::value_desc("DIR"),
                                cl::desc("A folder to look for imports in"), cl::cat(category)};
  cl::list<std::string> defines{"D", cl::Prefix, cl::value_desc("NAME=VALUE"),
                                cl::desc("A value that only host code could tell"),
                                cl::cat(category)};
  cl::opt<unsigned> numWarps{"num-warps", cl::value_desc("N"),
                             cl::desc("A hint for the warps of one program"), cl::cat(category)};
  cl::opt<unsigned> numStages{"num-stages", cl::value_desc("N"),
                              cl::desc("A hint for the depth of software pipelines"),
                              cl::cat(category)};
  cl::opt<bool> noContract{"no-contract", cl::desc("Keep multiplies and adds apart"),
                           cl::cat(category)};
  cl::opt<bool> time{"time", cl::desc("Show how long each stage of compiling takes"),
                     cl::cat(category)};
  mutable StageTimes times;

  SourceOptions getSourceOptions() const {
    SourceOptions options{{imports.begin(), imports.end()}};
    for (const Assignment &define : parseAssignments(defines, "-D NAME=VALUE"))
      options.defines[define.name] = define.value;
    if (time)
      options.timer = [this](std::string_view stage, double seconds) { times.add(stage, seconds); };
    return options;
  }

  Module open() const {
    if (file.empty())
      throw UsageError("expected a source or .mlir file; see --help");
    return Module::fromFile(file, getSourceOptions());
  }

  void refuseToOverwrite(const std::string &output, const std::string &input) const {
    if (llvm::sys::fs::equivalent(output, input))
      throw Error("cannot write '" + output + "': it is an input");
  }
};

/// Parses the command line, calls `run`, and returns the exit status.
template <typename Options>
int runTool(int argc, char **argv, const char *name, const char *overview,
            void (*run)(const Options &)) {
  Options options;
  cl::HideUnrelatedOptions(options.category);
  cl::SetVersionPrinter(
      [&](llvm::raw_ostream &stream) { stream << name << " " << TILE_VERSION << "\n"; });
  if (!cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs()))
    return 2;
  try {
    if (options.numWarps > 32 || (options.numWarps & (options.numWarps - 1)))
      throw UsageError("--num-warps must be a power of two up to 32");
    run(options);
    if (options.time)
      options.times.print();
    if (!std::cout.flush())
      throw Error("cannot write to standard output");
    return 0;
  } catch (const SourceError &error) {
    std::cerr << error.what() << "\n";
  } catch (const std::bad_alloc &) {
    std::cerr << name << ": error: out of memory\n";
  } catch (const std::exception &error) {
    std::cerr << name << ": error: " << error.what() << "\n";
    return dynamic_cast<const UsageError *>(&error) ? 2 : 1;
  }
  return 1;
}

} // namespace tile::tools
