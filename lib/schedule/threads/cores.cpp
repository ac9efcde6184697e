#include "schedule/threads/cores.h"

#if defined(__linux__)
#include <pthread.h>
#include <sched.h>
#endif

namespace ptxi::schedule {

void spreadOut([[maybe_unused]] std::jthread& thread, [[maybe_unused]] unsigned distance) {
#if defined(__linux__)
  cpu_set_t allowed;
  int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return;
  for (unsigned left = distance % CPU_COUNT(&allowed); left != 0; left -= CPU_ISSET(core, &allowed) ? 1 : 0)
    core = (core + 1) % CPU_SETSIZE;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  // Where this fails, the thread merely stays where it is.
  pthread_setaffinity_np(thread.native_handle(), sizeof one, &one);
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
#endif
}

} // namespace ptxi::schedule
