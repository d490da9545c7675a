#include "napi/convert.h"

namespace ragward {
namespace {

template <class Out, class Element>
std::vector<Out> copy_typed(const Napi::Value& value, napi_typedarray_type type) {
  if (!value.IsTypedArray() || value.As<Napi::TypedArray>().TypedArrayType() != type) {
    throw Napi::TypeError::New(value.Env(), "The native core was given the wrong kind of array.");
  }
  const auto array = value.As<Napi::TypedArrayOf<Element>>();
  return {array.Data(), array.Data() + array.ElementLength()};
}

template <class Out>
std::vector<Out> copy_numbers(const Napi::Value& value) {
  const auto array = value.As<Napi::Array>();
  std::vector<Out> numbers;
  for (uint32_t i = 0; i < array.Length(); i++) numbers.push_back(array.Get(i).ToNumber().DoubleValue());
  return numbers;
}

Napi::Value field(const Napi::Value& object, const char* key) { return object.As<Napi::Object>().Get(key); }

std::string to_text(const Napi::Value& object, const char* key) { return field(object, key).As<Napi::String>(); }

}  // namespace

std::vector<int64_t> to_integers(const Napi::Value& value) {
  return copy_typed<int64_t, int32_t>(value, napi_int32_array);
}

std::vector<float> to_floats(const Napi::Value& value) { return copy_typed<float, float>(value, napi_float32_array); }

double to_number(const Napi::Value& object, const char* key) { return field(object, key).ToNumber(); }

Batch to_batch(const Napi::Value& value) {
  const Napi::Value types = field(value, "types");
  return {to_integers(field(value, "ids")), to_integers(field(value, "lengths")),
          types.IsUndefined() ? std::vector<int64_t>() : to_integers(types)};
}

Spec to_spec(const Napi::Value& value) {
  Spec spec;
  for (const auto& entry : value.As<Napi::Object>()) {
    const std::string key = entry.first.As<Napi::String>();
    const Napi::Value item = entry.second;
    if (item.IsString()) {
      spec.texts[key] = item.As<Napi::String>();
    } else if (!item.IsUndefined()) {
      spec.numbers[key] = item.IsArray() ? copy_numbers<double>(item) : std::vector{item.ToNumber().DoubleValue()};
    }
  }
  return spec;
}

TensorTable to_table(const Napi::Value& value) {
  const auto array = value.As<Napi::Array>();
  TensorTable table;
  for (uint32_t i = 0; i < array.Length(); i++) {
    const Napi::Value entry = array.Get(i);
    table[to_text(entry, "name")] = {to_text(entry, "file"), to_text(entry, "dtype"),
                                     copy_numbers<int64_t>(field(entry, "shape")),
                                     static_cast<int64_t>(to_number(entry, "offset"))};
  }
  return table;
}

PlacementRequest to_request(const Napi::Value& value) {
  return {.device = to_text(value, "device"),
          .precision = to_text(value, "precision"),
          .threads = static_cast<int>(to_number(value, "threads")),
          .cuda_library = to_text(value, "cudaLibrary"),
          .int8_is_safe = to_number(value, "int8IsSafe") != 0,
          .weight_count = to_number(value, "weightCount"),
          .cpu_copies = to_number(value, "cpuCopies"),
          .free_bytes = to_number(value, "freeBytes")};
}

Napi::Value to_js(Napi::Env env, std::span<const float> values) {
  auto array = Napi::Float32Array::New(env, values.size());
  std::ranges::copy(values, array.Data());
  return array;
}

Napi::Value to_js(Napi::Env env, const at::Tensor& values) {
  return to_js(env, std::span(values.const_data_ptr<float>(), values.numel()));
}

Napi::Value to_js(Napi::Env env, const Placement& placement) {
  auto object = Napi::Object::New(env);
  object["device"] = placement.device.str();
  object["precision"] = placement.precision_name();
  object["threads"] = placement.threads;
  return object;
}

}  // namespace ragward
