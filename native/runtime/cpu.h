#pragma once

#include "kernels/kernels.h"

namespace ragward {

// The kernels for this processor. ATEN_CPU_CAPABILITY lowers them as it lowers ATen's.
const kernels::Table& cpu_kernels();

// Whether oneDNN has matrix units here, which outrun our vector kernel in bf16.
bool cpu_has_amx();

}  // namespace ragward
