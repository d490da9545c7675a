#include "napi/worker.h"

#include <c10/core/AutogradState.h>
#include <c10/util/Exception.h>
#include <malloc.h>

#include "runtime/error.h"
#include "runtime/memory_pool.h"

namespace ragward {
namespace {

constexpr std::chrono::seconds kIdleBeforeDraining{5};

}  // namespace

Worker::Worker(Napi::Env env, std::function<void()> release)
    : env_(env), done_(decltype(done_)::New(env, "ragward", 0, 1, this)) {
  done_.Unref(env);
  // Added after the thread-safe function's own hook, so it runs before that one.
  napi_add_env_cleanup_hook(env, stop_at_cleanup, this);
  env.GetInstanceData<Workers>()->insert(this);
  thread_ = std::thread([this, release = std::move(release)] {
    // Autograd's own threads would race with the process's exit.
    c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
    while (auto job = next_job()) {
      execute(*job);
      if (done_.NonBlockingCall(job.get()) == napi_ok) job.release();
    }
    release();
    drain_memory_pool();
    malloc_trim(0);
  });
}

Napi::Promise Worker::submit(Napi::Object owner, Work work) {
  if (!thread_.joinable()) {
    Napi::Error error = Napi::Error::New(env_, "The model is closed. Load it again.");
    error.Set("code", "CLOSED");
    throw error;
  }
  if (pending_.empty()) done_.Ref(env_);
  pending_.push_back({Napi::Promise::Deferred::New(env_), Napi::Persistent(owner)});
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::make_unique<Job>(Job{std::move(work), {}, {}, {}}));
  }
  wake_.notify_one();
  return pending_.back().deferred.Promise();
}

void Worker::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
  done_.Abort();
  pending_.clear();
  napi_remove_env_cleanup_hook(env_, stop_at_cleanup, this);
  env_.GetInstanceData<Workers>()->erase(this);
}

std::unique_ptr<Worker::Job> Worker::next_job() {
  std::unique_lock lock(mutex_);
  const auto ready = [&] { return stopping_ || !queue_.empty(); };
  if (!wake_.wait_for(lock, kIdleBeforeDraining, ready)) {
    lock.unlock();
    drain_memory_pool();
    lock.lock();
    wake_.wait(lock, ready);
  }
  if (stopping_) return nullptr;
  auto job = std::move(queue_.front());
  queue_.pop_front();
  return job;
}

void Worker::execute(Job& job) {
  const auto fail = [&](const char* code, const std::string& message) {
    job.error_code = code;
    job.error_message = message;
  };
  constexpr char kOutOfMemory[] = "The device ran out of memory. Send less at once, or choose a smaller model.";
  try {
    job.finish = job.work();
  } catch (const Error& error) {
    fail(error.code, error.what());
  } catch (const c10::OutOfMemoryError&) {
    fail("OUT_OF_MEMORY", kOutOfMemory);
  } catch (const std::bad_alloc&) {
    fail("OUT_OF_MEMORY", kOutOfMemory);
  } catch (const c10::Error& error) {
    fail("MODEL", std::string("The model could not be run: ") + error.what_without_backtrace());
  } catch (const std::exception& error) {
    fail("MODEL", std::string("The model could not be run: ") + error.what());
  }
}

void Worker::settle(Napi::Env env, Napi::Function, Worker* worker, Job* finished) {
  const std::unique_ptr<Job> job(finished);
  if (!env || worker->pending_.empty()) return;
  const Pending pending = std::move(worker->pending_.front());
  worker->pending_.pop_front();
  if (worker->pending_.empty()) worker->done_.Unref(env);
  try {
    if (job->finish) return pending.deferred.Resolve(job->finish(env));
    Napi::Error error = Napi::Error::New(env, job->error_message);
    error.Set("code", job->error_code);
    pending.deferred.Reject(error.Value());
  } catch (const Napi::Error&) {
    // A terminated worker thread can no longer run JavaScript, and nobody is left to tell.
  }
}

}  // namespace ragward
