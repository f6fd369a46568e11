# Run with -P: writes the .tile files under ROOT into OUTPUT, each under its module name.

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/*.tile)
set(entries "")
foreach(file IN LISTS files)
  file(READ ${ROOT}/${file} text)
  string(REGEX REPLACE "\\.tile$" "" name ${file})
  string(REPLACE "/" "." name ${name})
  string(APPEND entries "      {\"${name}\", R\"tile(${text})tile\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"llvm/ADT/ArrayRef.h\"
#include \"llvm/ADT/StringRef.h\"

namespace tile::dsl {
llvm::ArrayRef<std::pair<llvm::StringRef, llvm::StringRef>> getLibrarySources() {
  static constexpr std::pair<llvm::StringRef, llvm::StringRef> sources[] = {
${entries}  };
  return sources;
}
} // namespace tile::dsl
")
