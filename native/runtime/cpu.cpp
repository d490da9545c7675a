#include "runtime/cpu.h"

#include <ATen/Version.h>

namespace ragward {
namespace {

kernels::Table choose() {
#if defined(__x86_64__)
  const std::string capability = at::get_cpu_capability();
  if (capability == "AVX512" && __builtin_cpu_supports("avx512vnni")) {
    kernels::Table table = kernels::avx512;
    if (!__builtin_cpu_supports("avx512bf16")) table.bf16 = nullptr;
    // Intel's processors multiply pairs of bf16 no faster than floats.
    if (!table.bf16 || __builtin_cpu_is("intel")) table.bf16_attention = {};
    return table;
  }
  if (capability.starts_with("AVX")) return kernels::avx2;
#endif
  return kernels::baseline;
}

}  // namespace

const kernels::Table& cpu_kernels() {
  static const kernels::Table table = choose();
  return table;
}

bool cpu_has_amx() {
#if defined(__x86_64__)
  return cpu_kernels().bf16 && __builtin_cpu_supports("amx-bf16");
#else
  return false;
#endif
}

}  // namespace ragward
