#pragma once

#include <ATen/ATen.h>

#include <span>
#include <string>

namespace ragward {

enum class Precision { fp32, bf16, int8 };

struct PlacementRequest {
  std::string device;
  std::string precision;
  int threads;
  std::string cuda_library;  // empty when it is not installed
  bool int8_is_safe;         // the weights were made for it
  double weight_count;       // numbers that the model will hold
  double cpu_copies;         // 2 when the transposed weights are packed too
  double free_bytes;         // of host memory
};

struct Placement {
  at::Device device = at::kCPU;
  Precision precision = Precision::fp32;
  int threads = 1;

  at::ScalarType weight_type() const { return precision == Precision::fp32 ? at::kFloat : at::kBFloat16; }
  // The CPU kernels narrow their inputs themselves, so what lies between them stays fp32.
  at::ScalarType activation_type() const { return device.is_cpu() ? at::kFloat : weight_type(); }
  const char* precision_name() const;
};

// Chooses the device and precision, refuses a model that will not fit, and sets the calling thread's thread count.
Placement place(const PlacementRequest& request);

// Indices as a tensor on the device, through pinned memory on a GPU.
at::Tensor upload(std::span<const int64_t> values, at::Device device);

// The one synchronisation of a call. A result that is not finite is an error, never a score.
at::Tensor finite_on_cpu(const at::Tensor& values);
std::vector<float> download(const at::Tensor& values);

}  // namespace ragward
