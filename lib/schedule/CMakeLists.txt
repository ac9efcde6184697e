ptxi_add_library(schedule HOT USES lower LINKS Threads::Threads)
