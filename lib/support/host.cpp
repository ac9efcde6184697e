#include "support/host.h"

#include "support/processor.h"

namespace ptxi {

bool useAvx2() { return processorLevel() >= ProcessorLevel::Avx2; }

} // namespace ptxi
