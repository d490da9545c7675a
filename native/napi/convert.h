// Copies between JavaScript values and the plain structs that jobs carry.
#pragma once

#include <napi.h>

#include <span>

#include "models/batch.h"
#include "models/spec.h"
#include "models/weights.h"

namespace ragward {

std::vector<int64_t> to_integers(const Napi::Value& int32_array);
std::vector<float> to_floats(const Napi::Value& float32_array);
double to_number(const Napi::Value& object, const char* key);
Batch to_batch(const Napi::Value& value);
Spec to_spec(const Napi::Value& value);
TensorTable to_table(const Napi::Value& value);
PlacementRequest to_request(const Napi::Value& value);

Napi::Value to_js(Napi::Env env, std::span<const float> values);
Napi::Value to_js(Napi::Env env, const at::Tensor& values);  // contiguous floats on the CPU
Napi::Value to_js(Napi::Env env, const Placement& placement);

}  // namespace ragward
