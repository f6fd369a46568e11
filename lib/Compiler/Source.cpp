#include "Source.h"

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

} // namespace

MLIRContext &getContext() {
  static MLIRContext &context = *[] {
    DialectRegistry registry;
    registerDialects(registry);
    auto *made = new MLIRContext(registry, MLIRContext::Threading::DISABLED);
    made->loadAllAvailableDialects();
    // A pool turns the context's locks on. With one worker, MLIR never starts it, so `fork` is
    // safe.
    made->setThreadPool(*new llvm::StdThreadPool(llvm::hardware_concurrency(1)));
    made->printOpOnDiagnostic(false);
    made->getDiagEngine().registerHandler([](Diagnostic &diagnostic) {
      if (firstError && !*firstError && diagnostic.getSeverity() == DiagnosticSeverity::Error)
        *firstError = Report{diagnostic.getLocation(), diagnostic.str()};
      return success(firstError != nullptr);
    });
    return made;
  }();
  return context;
}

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
    return {path, message.str(), ""};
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
                           : Site{path, "cannot compile the kernel", ""};
  throw SourceError(site.position + ": error: " + site.message + site.context);
}

void Source::runPasses(ModuleOp module, function_ref<void(OpPassManager &)> build) {
  PassManager passes(module.getContext());
#ifdef NDEBUG
  // The input has been verified, and the tests verify every step through tile-opt.
  passes.enableVerifier(false);
#endif
  build(passes);
  require([&] { return passes.run(module); });
}

} // namespace tile::ir
