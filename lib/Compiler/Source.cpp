#include "Source.h"

#include "tile/Runtime/Stack.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/ThreadPool.h"

namespace tile::ir {
namespace {

struct Report {
  Location location;
  std::string message;
};

/// Handlers belong to the context, which all threads share, so each thread says where its errors
/// go.
thread_local std::optional<Report> *firstError = nullptr;

/// The place itself, then each call that led there.
void collectPlaces(Location location, SmallVectorImpl<FileLineColRange> &places) {
  if (auto call = dyn_cast<CallSiteLoc>(location)) {
    collectPlaces(call.getCallee(), places);
    collectPlaces(call.getCaller(), places);
  } else if (auto place = location->findInstanceOf<FileLineColRange>()) {
    places.push_back(place);
  }
}

class PassTimer final : public PassInstrumentation {
public:
  explicit PassTimer(const Timer &timer) : timer(timer) {}

  void runBeforePass(Pass *, Operation *) override { start = Timer::Clock::now(); }
  /// The passes that only run others have no name on the command line.
  void runAfterPass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty())
      timer.report(pass->getArgument(), start);
  }

private:
  const Timer &timer;
  Timer::Clock::time_point start;
};

} // namespace

std::shared_ptr<MLIRContext> getSharedContext() {
  constexpr unsigned usesOfOne = 128;
  static std::shared_ptr<MLIRContext> current;
  static unsigned uses = 0;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (uses++ % usesOfOne != 0)
    return current;

  DialectRegistry registry;
  registerDialects(registry);
  current = std::make_shared<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
  current->loadAllAvailableDialects();
  // A pool turns the context's locks on. With one worker, MLIR never starts it, so `fork` is safe.
  static llvm::StdThreadPool pool(llvm::hardware_concurrency(1));
  current->setThreadPool(pool);
  current->printOpOnDiagnostic(false);
  current->getDiagEngine().registerHandler([](Diagnostic &diagnostic) {
    if (firstError && !*firstError && diagnostic.getSeverity() == DiagnosticSeverity::Error)
      *firstError = Report{diagnostic.getLocation(), diagnostic.str()};
    return success(firstError != nullptr);
  });
  return current;
}

std::shared_ptr<Source> Source::open(const std::string &path, std::optional<std::string_view> text,
                                     SourceOptions options) {
  auto file = text ? std::make_unique<dsl::SourceFile>(path, *text) : dsl::SourceFile::read(path);
  const std::shared_ptr<Source> source = withLargeStack([&] {
    return path.ends_with(".mlir") ? openMlirSource(std::move(file), std::move(options))
                                   : std::make_shared<Source>(std::move(file), std::move(options));
  });
  source->origin.source = text;
  return source;
}

Source::Source(std::unique_ptr<dsl::SourceFile> file, SourceOptions options)
    : origin{file->path(), std::nullopt, options.importPaths, options.defines},
      timer{options.timer}, frontend(std::move(file), std::move(options)) {}

Site Source::locate(Location location, StringRef message) {
  SmallVector<FileLineColRange> places;
  collectPlaces(location, places);
  SmallVector<dsl::Span> chain;
  for (FileLineColRange place : places)
    if (const dsl::SourceFile *file = findFile(place.getFilename()))
      chain.push_back({file, file->offsetOf({place.getStartLine(), place.getStartColumn()}),
                       file->offsetOf({place.getEndLine(), place.getEndColumn()})});
  if (!chain.empty())
    return {dsl::formatPosition(chain.front()), message.str(), dsl::formatContext(chain)};
  if (places.empty())
    return {origin.file, message.str(), ""};
  return {(places.front().getFilename().getValue() + ":" + Twine(places.front().getStartLine()) +
           ":" + Twine(places.front().getStartColumn()))
              .str(),
          message.str(), ""};
}

void Source::require(function_ref<LogicalResult()> action) {
  std::optional<Report> report;
  const llvm::SaveAndRestore sink(firstError, &report);
  if (succeeded(action()))
    return;
  const Site site = report ? locate(report->location, report->message)
                           : Site{origin.file, "cannot compile the kernel", ""};
  throw SourceError(site.position + ": error: " + site.message + site.context);
}

void Source::runPasses(ModuleOp module, function_ref<void(OpPassManager &)> build) {
  PassManager passes(module.getContext());
#ifdef NDEBUG
  // The input has been verified, and the tests verify every step through tile-opt.
  passes.enableVerifier(false);
#endif
  if (timer.receiver)
    passes.addInstrumentation(std::make_unique<PassTimer>(timer));
  build(passes);
  require([&] { return passes.run(module); });
}

} // namespace tile::ir
