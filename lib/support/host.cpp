#include "support/host.h"

#include "support/processor.h"

namespace ptxi {

bool useAvx2() { return processorLevel() >= ProcessorLevel::Avx2; }

void allowAvx2(bool allowed) { limitProcessorLevel(allowed ? ProcessorLevel::Avx512 : ProcessorLevel::Baseline); }

} // namespace ptxi
