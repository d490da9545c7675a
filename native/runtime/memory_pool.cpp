#include "runtime/memory_pool.h"

#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace ragward {
namespace {

constexpr size_t kSmallestPooled = 64 << 10;
constexpr size_t kSmallestMapping = 32 << 20;
constexpr size_t kMostIdleBytes = size_t{1} << 30;
constexpr size_t kHeaderBytes = 64;  // holds the Header and keeps the data aligned

size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// Idle runs of pages. They are split to fit and joined again, so batches of any length share the same memory.
class Arena {
 public:
  char* take(size_t size) {
    const auto best = by_size_.lower_bound({size, nullptr});
    if (best == by_size_.end()) return grow(std::max(size, kSmallestMapping)) ? take(size) : nullptr;
    const auto [whole, start] = *best;
    remove(start, whole);
    if (whole > size) add(start + size, whole - size);
    return start;
  }

  void give(char* start, size_t size) {
    if (const auto next = by_start_.find(start + size); next != by_start_.end()) {
      size += remove(next->first, next->second);
    }
    if (auto previous = by_start_.lower_bound(start); previous != by_start_.begin()) {
      const auto [before, its_size] = *--previous;
      if (before + its_size == start) start = before, size += remove(before, its_size);
    }
    add(start, size);
    if (idle_bytes_ > kMostIdleBytes) drain();
  }

  void drain() {
    for (const auto& [start, size] : by_start_) munmap(start, size);
    *this = {};
  }

 private:
  bool grow(size_t size) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return false;
    madvise(start, size, MADV_HUGEPAGE);
    add(static_cast<char*>(start), size);
    return true;
  }

  void add(char* start, size_t size) {
    by_start_.emplace(start, size);
    by_size_.emplace(size, start);
    idle_bytes_ += size;
  }

  size_t remove(char* start, size_t size) {
    by_start_.erase(start);
    by_size_.erase({size, start});
    idle_bytes_ -= size;
    return size;
  }

  std::map<char*, size_t> by_start_;
  std::set<std::pair<size_t, char*>> by_size_;
  size_t idle_bytes_ = 0;
};

struct Header {
  Arena* arena;  // null for a block of malloc's
  size_t size;
};

class Pool final : public c10::Allocator {
 public:
  // Never destroyed: tensors may outlive static destructors.
  static Pool& instance() {
    static Pool* pool = new Pool;
    return *pool;
  }

  c10::DataPtr allocate(size_t bytes) override {
    Header header{nullptr, round_up(bytes + kHeaderBytes, bytes < kSmallestPooled ? kHeaderBytes : page_)};
    void* block = bytes < kSmallestPooled ? aligned_alloc(kHeaderBytes, header.size) : take(header);
    if (!block) throw std::bad_alloc();
    new (block) Header(header);
    void* data = static_cast<char*>(block) + kHeaderBytes;
    return {data, data, &release, c10::Device(c10::kCPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }

  void drain() {
    const std::lock_guard lock(mutex_);
    for (auto& [owner, arena] : arenas_) arena.drain();
  }

 private:
  void* take(Header& header) {
    const std::lock_guard lock(mutex_);
    header.arena = &arenas_[std::this_thread::get_id()];
    return header.arena->take(header.size);
  }

  static void release(void* data) {
    if (!data) return;
    void* block = static_cast<char*>(data) - kHeaderBytes;
    const auto [arena, size] = *static_cast<Header*>(block);
    if (!arena) return free(block);
    const std::lock_guard lock(instance().mutex_);
    arena->give(static_cast<char*>(block), size);
  }

  const size_t page_ = sysconf(_SC_PAGESIZE);
  std::mutex mutex_;
  // One for each thread, in whose core's cache its last blocks still are.
  std::map<std::thread::id, Arena> arenas_;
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
