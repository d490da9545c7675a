// Two bf16 numbers in each 32-bit lane, which multiply twice as fast as one float. The lanes are carried as floats.
#pragma once

#include "kernels/simd.h"

#if defined(__AVX512BF16__)
namespace ragward::kernels {
namespace {

ALWAYS_INLINE Floats add_pair_products(Floats sum, Floats a, Floats b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));  // GCC spills the sums round the intrinsic
  return sum;
}

// Neighbours share a lane: those of `first`, then those of `second`.
ALWAYS_INLINE Floats pair_along(Floats first, Floats second) { return (Floats)_mm512_cvtne2ps_pbh(second, first); }

// Lane i holds first[i] and second[i].
ALWAYS_INLINE Floats pair_across(Floats first, Floats second) {
  const Ints order = lane_indices() * 0x10001 + (kWidth << 16);
  return (Floats)_mm512_maskz_permutexvar_epi16(~0u, (__m512i)order, (__m512i)pair_along(first, second));
}

// The same in one instruction, rounded towards zero.
ALWAYS_INLINE Floats truncate_across(Floats first, Floats second) {
  const Ints order = lane_indices() * 0x20002 + (1 + ((2 * kWidth + 1) << 16));
  return (Floats)_mm512_permutex2var_epi16((__m512i)first, (__m512i)order, (__m512i)second);
}

// 2^x to 1e-4, well within bf16's rounding.
ALWAYS_INLINE Floats rough_exp2(Floats x) {
  const Floats f = _mm512_maskz_reduce_ps(0xffff, x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
  return _mm512_maskz_scalef_ps(0xffff, ((0.07802452f * f + 0.22606716f) * f + 0.69583356f) * f + 0.99992522f, x);
}

}  // namespace
}  // namespace ragward::kernels
#endif
