// The mock driver's PTX compiler. It prints what it is asked to assemble, and its cubins hold only
// the `.target` line.
#include <cstdio>
#include <string>

#pragma GCC visibility push(default)
extern "C" {

int nvPTXCompilerCreate(std::string **job, size_t size, const char *ptx) {
  const std::string text(ptx, size);
  const size_t at = text.find(".target ");
  *job = new std::string(text.substr(at, text.find('\n', at) - at + 1));
  return 0;
}
int nvPTXCompilerDestroy(std::string **job) { return delete *job, 0; }
int nvPTXCompilerCompile(const std::string *job, int, const char **options) {
  std::printf("assemble with %s: %s", options[0], job->c_str());
  return 0;
}
int nvPTXCompilerGetCompiledProgramSize(const std::string *job, size_t *size) {
  return *size = job->size(), 0;
}
int nvPTXCompilerGetCompiledProgram(const std::string *job, char *cubin) {
  return job->copy(cubin, job->size()), 0;
}
}
#pragma GCC visibility pop
