#pragma once

namespace ragward {

// Makes ATen reuse large CPU blocks. malloc hands them back to the system, and faulting them in again for every
// layer costs as much as a third of a gradient pass.
void install_memory_pool();

// Returns the idle blocks to the system.
void drain_memory_pool();

}  // namespace ragward
