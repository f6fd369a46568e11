// Recording what a run needs, as lines for `tile-compile --manifest`.
#include "Records.h"
#include "tile/Storage/Cache.h"

#include <atomic>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>

namespace tile {
namespace {

struct Recorder {
  static Recorder &get() {
    static Recorder recorder;
    return recorder;
  }

  std::mutex mutex;
  std::string path;
  std::ofstream file;
  std::set<std::string> lines;
};

std::atomic<bool> recording = false;

} // namespace

void recordManifest(const std::string &path) {
  Recorder &recorder = Recorder::get();
  const std::scoped_lock lock(recorder.mutex);
  recorder.lines.clear();
  recorder.path = path;
  std::ifstream old(path);
  bool endsLine = true;
  for (std::string line; std::getline(old, line); endsLine = !old.eof())
    recorder.lines.insert(line);
  recorder.file = path.empty() ? std::ofstream() : std::ofstream(path, std::ios::app);
  recording = recorder.file.is_open();
  if (!path.empty() && !recording)
    throw Error("cannot write '" + path + "': " + std::strerror(errno));
  recorder.file << (endsLine ? "" : "\n");
}

bool isRecording() { return recording.load(std::memory_order_relaxed); }

void record(const ManifestLine &line) {
  Recorder &recorder = Recorder::get();
  const std::string text = toText(line);
  const std::scoped_lock lock(recorder.mutex);
  if (recording && recorder.lines.insert(text).second &&
      !(recorder.file << text + "\n"
                      << std::flush))
    throw Error("cannot write '" + recorder.path + "': " + std::strerror(errno));
}

ManifestLine describeVariant(const Origin &origin, const KernelSource &kernel,
                             const Signature &signature, const Assumptions &assumptions) {
  ManifestLine line{origin,
                    kernel.name,
                    {},
                    {},
                    signature.options,
                    assumptions.disjoint,
                    assumptions.smallBuffers};
  size_t next = 0;
  for (size_t i = 0; i < signature.bindings.size(); ++i) {
    if (const auto *type = std::get_if<ParameterType>(&signature.bindings[i]))
      line.types[kernel.parameterNames[i]] =
          toString(*type, next < assumptions.arguments.size() ? assumptions.arguments[next++]
                                                              : ArgumentFacts());
    else
      line.values[kernel.parameterNames[i]] = std::get<Constant>(signature.bindings[i]);
  }
  return line;
}

} // namespace tile
