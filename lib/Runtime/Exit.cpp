// A host may call Tile from its own static destructors and from threads that outlive `main`, so
// nothing in the library is destroyed at exit, LLVM's statics included. The linker sends the
// library's own registrations of destructors here; the host's are not affected.
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" {

int __wrap___cxa_atexit(void (*)(void *), void *, void *) { return 0; }

int __real___cxa_thread_atexit(void (*destroy)(void *), void *object, void *library);

/// The main thread's objects would go before the host's static destructors run.
int __wrap___cxa_thread_atexit(void (*destroy)(void *), void *object, void *library) {
  return gettid() == getpid() ? 0 : __real___cxa_thread_atexit(destroy, object, library);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
