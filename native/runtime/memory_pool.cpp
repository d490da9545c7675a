#include "runtime/memory_pool.h"

#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <bit>
#include <map>
#include <mutex>
#include <vector>

namespace ragward {
namespace {

constexpr size_t kSmallestPooled = 64 << 10;
constexpr size_t kMostIdleBytes = size_t{1} << 30;
constexpr size_t kHeaderBytes = 64;  // holds the block's size and keeps the data aligned

class Pool final : public c10::Allocator {
 public:
  // Never destroyed: tensors may outlive static destructors.
  static Pool& instance() {
    static Pool* pool = new Pool;
    return *pool;
  }

  c10::DataPtr allocate(size_t bytes) override {
    // Eight sizes to an octave, so that batches of similar length share blocks.
    const size_t step = std::max<size_t>(std::bit_floor(bytes) / 8, kHeaderBytes);
    size_t size = (bytes + step - 1) / step * step + kHeaderBytes;
    void* block = size < kSmallestPooled ? aligned_alloc(kHeaderBytes, size) : take(size);
    if (!block) throw std::bad_alloc();
    *static_cast<size_t*>(block) = size;
    void* data = static_cast<char*>(block) + kHeaderBytes;
    return {data, data, &release, c10::Device(c10::kCPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }

  void drain() {
    const std::lock_guard lock(mutex_);
    for (const auto& [size, block] : idle_) munmap(block, size);
    idle_.clear();
    idle_bytes_ = 0;
  }

 private:
  static void release(void* data) {
    if (!data) return;
    void* block = static_cast<char*>(data) - kHeaderBytes;
    const size_t size = *static_cast<size_t*>(block);
    size < kSmallestPooled ? free(block) : instance().keep(block, size);
  }

  // May raise `size` to that of the block.
  void* take(size_t& size) {
    {
      const std::lock_guard lock(mutex_);
      const auto found = idle_.lower_bound(size);
      if (found != idle_.end() && found->first <= size + size / 2) {
        size = found->first;
        idle_bytes_ -= size;
        return idle_.extract(found).mapped();
      }
    }
    void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return nullptr;
    madvise(block, size, MADV_HUGEPAGE);
    return block;
  }

  void keep(void* block, size_t size) {
    std::unique_lock lock(mutex_);
    if (idle_bytes_ + size > kMostIdleBytes) {
      lock.unlock();
      munmap(block, size);
      return drain();  // what is idle is of sizes that nobody asks for
    }
    idle_bytes_ += size;
    idle_.emplace_hint(idle_.lower_bound(size), size, block);  // first, as it is the likeliest to be in the cache
  }

  std::mutex mutex_;
  std::multimap<size_t, void*> idle_;
  size_t idle_bytes_ = 0;
};

}  // namespace

void install_memory_pool() {
  // Left alone under AddressSanitizer, which sees overruns only in malloc's blocks.
#if !defined(__SANITIZE_ADDRESS__)
  static std::once_flag once;
  std::call_once(once, [] { c10::SetCPUAllocator(&Pool::instance(), /*priority=*/1); });
#endif
}

void drain_memory_pool() { Pool::instance().drain(); }

}  // namespace ragward
