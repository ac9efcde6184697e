// A program may call CUDA from its own destructors, and its report is written later still. So no static object of this
// library is ever destroyed: the linker sends here each request to do that at exit.

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
