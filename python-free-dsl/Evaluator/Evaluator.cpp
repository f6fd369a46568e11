// Where the evaluator is: limits, call chains and IR locations.
#include "Evaluator/Evaluator.h"

namespace tile::dsl {

Semantics &Evaluator::semantics() const {
  if (!rules)
    complain("this works only inside a kernel");
  return *rules;
}

std::vector<Span> Evaluator::callChain(Span span) const {
  std::vector<Span> chain;
  for (const Frame *inner = frame; inner; span = inner->callSite, inner = inner->caller)
    if (span.file && (!inner->module->isLibrary || !inner->caller))
      chain.push_back(span);
  return chain;
}

void Evaluator::fail(Span span, const Twine &message, bool needsHost) const {
  throw EvaluationError{message.str(), callChain(span), needsHost};
}

void Evaluator::enter(Span span) {
  if (program.depth >= maxEvaluationDepth)
    fail(span,
         "calls, blocks and names nest deeper than the limit of " + Twine(maxEvaluationDepth));
  if (++steps > maxEvaluationSteps)
    fail(span, "this unrolls to more than the limit of " + Twine(maxEvaluationSteps) + " steps");
}

mlir::Location Evaluator::locationOf(Span span) const {
  if (frame->callLocation && frame->module->isLibrary)
    return frame->callLocation;
  const LineColumn begin = span.file->locate(span.begin), end = span.file->locate(span.end);
  mlir::Location here = mlir::FileLineColRange::get(rules->b.getContext(), span.file->path(),
                                                    begin.line, begin.column, end.line, end.column);
  return frame->callLocation ? mlir::CallSiteLoc::get(here, frame->callLocation) : here;
}

void Evaluator::emitAt(Span span) const {
  if (rules && span.file)
    rules->b.setLoc(locationOf(span));
}

} // namespace tile::dsl
