#include "runtime/placement.h"

#include <ATen/Parallel.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <dlfcn.h>

#include <cmath>
#include <mutex>

#include "runtime/cpu.h"
#include "runtime/error.h"

namespace ragward {
namespace {

// Why there is no GPU, or nothing. ATen looks for its CUDA hooks only once, so this precedes every other use of it.
const std::string& cuda_obstacle(const PlacementRequest& request) {
  const std::string& library = request.cuda_library;
  static const auto* obstacle = new std::string([&]() -> std::string {
    if (library.empty()) return "the CUDA libraries are not installed. Run `npx ragward setup --cuda`";
    // Loading them takes a second and hundreds of megabytes, which is wasted where there is no driver.
    if (!request.device.starts_with("cuda") && !dlopen("libcuda.so.1", RTLD_LAZY))
      return "no NVIDIA driver was found. Install one";
    if (!dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL)) {
      return std::string("the CUDA libraries did not load (") + dlerror() + "). Run `npx ragward setup --cuda`";
    }
    return at::hasCUDA() ? "" : "no GPU is visible. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES";
  }());
  return *obstacle;
}

at::Device choose_device(const PlacementRequest& request) {
  const std::string& obstacle = cuda_obstacle(request);
  if (request.device == "auto") return obstacle.empty() ? at::Device(at::kCUDA, 0) : at::Device(at::kCPU);
  const at::Device device(request.device);
  if (!device.is_cuda()) return device;
  if (!obstacle.empty()) throw Error("DEVICE", "CUDA was asked for, but " + obstacle + ", or use device 'cpu'.");
  if (device.index() >= static_cast<int>(at::getNumGPUs())) {
    throw Error("DEVICE", c10::str("There is no ", request.device, ": this machine has ", at::getNumGPUs(), " GPUs."));
  }
  return at::Device(at::kCUDA, std::max<c10::DeviceIndex>(device.index(), 0));
}

Precision choose_precision(const PlacementRequest& request, at::Device device) {
  const bool has_int8 = device.is_cpu() && cpu_kernels().int8;
  if (request.precision == "fp32") return Precision::fp32;
  if (request.precision == "bf16") return Precision::bf16;
  if (request.precision == "int8") {
    if (has_int8) return Precision::int8;
    throw Error("DEVICE", "int8 runs only on a processor with AVX2 or later. Use precision 'auto'.");
  }
  if (has_int8 && request.int8_is_safe) return Precision::int8;
  return !device.is_cpu() || cpu_kernels().bf16 ? Precision::bf16 : Precision::fp32;
}

void check_memory(const PlacementRequest& request, const Placement& placement) {
  if (placement.device.is_meta()) return;
  double needed = request.weight_count * c10::elementSize(placement.weight_type()), free = request.free_bytes;
  if (placement.device.is_cuda()) {
    at::empty({1}, placement.device);  // starts the device's allocator
    free = c10::getDeviceAllocator(at::kCUDA)->getMemoryInfo(placement.device.index()).first;
  } else {
    needed *= request.cpu_copies;
  }
  if (needed <= free) return;
  throw Error("MODEL", c10::str("The model needs about ", std::ceil(needed / 1e8) / 10, " GB in ",
                                placement.precision_name(), " and ", placement.device, " has ",
                                std::floor(free / 1e8) / 10, " GB free. Choose a smaller model."));
}

}  // namespace

const char* Placement::precision_name() const {
  return precision == Precision::fp32 ? "fp32" : precision == Precision::bf16 ? "bf16" : "int8";
}

Placement place(const PlacementRequest& request) {
  const at::Device device = choose_device(request);
  const Placement placement{device, choose_precision(request, device), request.threads};
  check_memory(request, placement);
  at::internal::lazy_init_num_threads();  // or it would later undo the next line
  at::set_num_threads(request.threads);
  return placement;
}

at::Tensor upload(std::span<const int64_t> values, at::Device device) {
  at::Tensor host = at::empty({std::ssize(values)}, at::TensorOptions(at::kLong).pinned_memory(device.is_cuda()));
  std::ranges::copy(values, host.data_ptr<int64_t>());
  return host.to(device, at::kLong, /*non_blocking=*/true);
}

at::Tensor finite_on_cpu(const at::Tensor& values) {
  if (values.is_meta()) return at::zeros(values.sizes(), at::kFloat);
  const at::Tensor host = values.detach().to(at::kFloat).cpu().contiguous();
  if (!std::isfinite(host.sum().item<float>())) {
    throw Error("MODEL", "The model gave a number that is not finite. Check its weights, or use precision 'fp32'.");
  }
  return host;
}

std::vector<float> download(const at::Tensor& values) {
  const at::Tensor host = finite_on_cpu(values);
  return {host.const_data_ptr<float>(), host.const_data_ptr<float>() + host.numel()};
}

}  // namespace ragward
