// Compiled once for each instruction set, with KERNEL_SET naming it.
#include "kernels/attention.h"
#include "kernels/kernels.h"
#include "kernels/rowwise.h"
#if defined(__AVX2__)
#include "kernels/packed_product.h"
#endif

namespace ragward::kernels {

const Table KERNEL_SET{
#if defined(__AVX2__)
    .int8 = &kFormat<Int8>,
#else
    .int8 = nullptr,
#endif
#if defined(__AVX512BF16__)
    .bf16 = &kFormat<Bf16>,
#else
    .bf16 = nullptr,
#endif
    .attention = {Singles::stage, attend<Singles>},
#if defined(__AVX512BF16__)
    .bf16_attention = {Pairs::stage, attend<Pairs>},
#else
    .bf16_attention = {},
#endif
    .attend_backward = attend_backward,
    .is_zero = is_zero,
    .accumulate = accumulate,
    .dot = dot,
    .layer_norm = layer_norm,
    .rms_norm = rms_norm,
    .rms_norm_backward = rms_norm_backward,
    .geglu = geglu,
    .swiglu = swiglu,
    .swiglu_backward = swiglu_backward,
    .rotate = rotate,
};

}  // namespace ragward::kernels
