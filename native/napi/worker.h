#pragma once

#include <napi.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

namespace ragward {

class Worker;

// The workers of one Node environment.
using Workers = std::set<Worker*>;

// A thread of its own for one model. Each thread that calls into ATen gets its own OpenMP pool, so libuv's will not do.
class Worker {
 public:
  // Turns a job's result into a JavaScript value, back on the JavaScript thread.
  using Finish = std::function<Napi::Value(Napi::Env)>;
  using Work = std::function<Finish()>;

  // `release` runs on the thread as it ends.
  Worker(Napi::Env env, std::function<void()> release);
  ~Worker() { stop(); }

  // Jobs run in order. While any is pending, it keeps the process and `owner` alive.
  Napi::Promise submit(Napi::Object owner, Work work);
  // Finishes the running job, abandons the rest and joins the thread.
  void stop();

 private:
  struct Job {
    Work work;
    Finish finish;
    std::string error_code, error_message;
  };

  struct Pending {
    Napi::Promise::Deferred deferred;
    Napi::ObjectReference owner;
  };

  static void settle(Napi::Env env, Napi::Function, Worker* worker, Job* job);
  static void stop_at_cleanup(void* worker) { static_cast<Worker*>(worker)->stop(); }
  static void execute(Job& job);
  std::unique_ptr<Job> next_job();

  const Napi::Env env_;
  Napi::TypedThreadSafeFunction<Worker, Job, &Worker::settle> done_;
  std::deque<Pending> pending_;  // touched by the JavaScript thread alone

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::unique_ptr<Job>> queue_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace ragward
