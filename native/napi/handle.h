#pragma once

#include "napi/convert.h"
#include "napi/worker.h"
#include "runtime/memory_pool.h"

namespace ragward {

// A JavaScript object that owns a model and the thread on which that model is made, run and destroyed.
template <class Self, class Model>
class Handle : public Napi::ObjectWrap<Self> {
 public:
  explicit Handle(const Napi::CallbackInfo& info)
      : Napi::ObjectWrap<Self>(info), worker_(info.Env(), [this] { model_.reset(); }) {}

 protected:
  static Napi::Function define(Napi::Env env, const char* name,
                               std::vector<Napi::ClassPropertyDescriptor<Self>> methods) {
    methods.push_back(Self::InstanceMethod("load", &Self::load));
    methods.push_back(Self::InstanceMethod("unload", &Self::unload));
    methods.push_back(Self::InstanceMethod("stop", &Self::stop));
    return Self::DefineClass(env, name, methods);
  }

  // Runs work(model) on the model's thread. The promise gives what to_js makes of its result.
  template <class Work>
  Napi::Value submit(Work work) {
    return worker_.submit(this->Value(), [this, work = std::move(work)]() mutable -> Worker::Finish {
      if (!model_) throw Error("CLOSED", "The model is closed. Load it again.");
      if constexpr (std::is_void_v<decltype(work(*model_))>) {
        work(*model_);
        return [](Napi::Env env) { return env.Undefined(); };
      } else {
        return [result = work(*model_)](Napi::Env env) { return to_js(env, result); };
      }
    });
  }

 private:
  Napi::Value load(const Napi::CallbackInfo& info) {
    return worker_.submit(this->Value(),
                          [this, spec = to_spec(info[0]), table = to_table(info[1]), request = to_request(info[2])] {
                            const Placement placement = place(request);
                            model_ = std::make_unique<Model>(spec, table, placement);
                            drain_memory_pool();
                            return [placement](Napi::Env env) { return to_js(env, placement); };
                          });
  }

  // Frees the model off the event loop, after the jobs before it, so that stop() has nothing to wait for.
  Napi::Value unload(const Napi::CallbackInfo&) {
    return worker_.submit(this->Value(), [this] {
      model_.reset();
      drain_memory_pool();
      return [](Napi::Env env) { return env.Undefined(); };
    });
  }

  void stop(const Napi::CallbackInfo&) { worker_.stop(); }

  std::unique_ptr<Model> model_;
  Worker worker_;
};

}  // namespace ragward
