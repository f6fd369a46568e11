// `.loc` and `.file` directives, so that profilers and sanitizers can point at the kernel's source.
#include "Llvm.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/FileSystem.h"

namespace tile::ir {

/// The innermost place that the user wrote.
static FileLineColRange findPlace(Location location) {
  while (auto call = dyn_cast<CallSiteLoc>(location))
    location = call.getCallee();
  return location->findInstanceOf<FileLineColRange>();
}

static LLVM::DIFileAttr describeFile(StringAttr name) {
  llvm::SmallString<256> path(name.getValue());
  if (!path.starts_with("<"))
    std::ignore = llvm::sys::fs::make_absolute(path);
  // The assembler takes only ASCII, and reads no escapes in a path.
  std::ranges::replace_if(
      path, [](char c) { return !llvm::isPrint(c) || c == '"' || c == '\\'; }, '_');
  return LLVM::DIFileAttr::get(name.getContext(), path, "");
}

static void addLineInfo(LLVM::LLVMFuncOp function, FileLineColRange start) {
  MLIRContext *context = function.getContext();
  const LLVM::DIFileAttr file = describeFile(start.getFilename());
  auto makeId = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  const auto unit = LLVM::DICompileUnitAttr::get(
      makeId(), llvm::dwarf::DW_LANG_C, file, StringAttr::get(context, "Tile"),
      /*isOptimized=*/true, LLVM::DIEmissionKind::DebugDirectivesOnly);
  const auto subprogram = LLVM::DISubprogramAttr::get(
      context, makeId(), unit, file, function.getNameAttr(), function.getNameAttr(), file,
      start.getStartLine(), start.getStartLine(),
      LLVM::DISubprogramFlags::Definition | LLVM::DISubprogramFlags::Optimized,
      LLVM::DISubroutineTypeAttr::get(context, llvm::dwarf::DW_CC_normal, {}), {}, {});

  DenseMap<StringAttr, LLVM::DILocalScopeAttr> scopes = {{start.getFilename(), subprogram}};
  DenseMap<Location, LocationAttr> done;
  function.walk([&](Operation *op) {
    LocationAttr &result = done[op->getLoc()];
    if (!result) {
      FileLineColRange place = findPlace(op->getLoc());
      place = place ? place : start;
      LLVM::DILocalScopeAttr &scope = scopes[place.getFilename()];
      if (!scope)
        scope = LLVM::DILexicalBlockFileAttr::get(context, subprogram,
                                                  describeFile(place.getFilename()), 0);
      // Columns would only add directives, which the assembler has to carry along.
      result = FusedLoc::get(
          context, {FileLineColLoc::get(place.getFilename(), place.getStartLine(), 0)}, scope);
    }
    op->setLoc(result);
  });
  function->setLoc(FusedLoc::get(
      context, {FileLineColLoc::get(start.getFilename(), start.getStartLine(), 0)}, subprogram));
}

void addLineInfo(Operation *module) {
  for (LLVM::LLVMFuncOp function : module->getRegion(0).getOps<LLVM::LLVMFuncOp>())
    if (const FileLineColRange start = findPlace(function.getLoc());
        start && !function.isExternal())
      addLineInfo(function, start);
}

} // namespace tile::ir
