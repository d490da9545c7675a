// The classes that bindings/native.ts types.
#include "models/decoder.h"
#include "models/encoder.h"
#include "models/trainer.h"
#include "napi/handle.h"

namespace ragward {

Napi::Value to_js(Napi::Env env, const std::vector<Trainer::Saved>& tensors) {
  auto array = Napi::Array::New(env);
  for (const auto& [name, shape, values] : tensors) {
    auto tensor = Napi::Object::New(env);
    auto sizes = Napi::Array::New(env);
    for (const int64_t size : shape) sizes[sizes.Length()] = size;
    tensor["name"] = name;
    tensor["shape"] = sizes;
    tensor["values"] = to_js(env, values);
    array[array.Length()] = tensor;
  }
  return array;
}

namespace {

using Info = const Napi::CallbackInfo&;

int64_t to_id(const Napi::Value& value) { return value.As<Napi::Number>().Int64Value(); }

Decoder::Choices to_choices(const Napi::Value& value) {
  const auto object = value.As<Napi::Object>();
  return {to_integers(object.Get("passes")), to_integers(object.Get("rows")), to_integers(object.Get("tokens"))};
}

struct EncoderHandle : Handle<EncoderHandle, Encoder> {
  using Handle::Handle;

  static Napi::Function type(Napi::Env env) {
    return define(env, "Encoder", {InstanceMethod("run", &EncoderHandle::run)});
  }

  Napi::Value run(Info info) {
    return submit([batch = to_batch(info[0])](Encoder& encoder) { return encoder.run(batch); });
  }
};

struct TrainerHandle : Handle<TrainerHandle, Trainer> {
  using Handle::Handle;

  static Napi::Function type(Napi::Env env) {
    return define(env, "Trainer",
                  {InstanceMethod("forward", &TrainerHandle::forward), InstanceMethod("step", &TrainerHandle::step),
                   InstanceMethod("save", &TrainerHandle::save)});
  }

  Napi::Value forward(Info info) {
    return submit([batch = to_batch(info[0])](Trainer& trainer) { return trainer.forward(batch); });
  }

  Napi::Value step(Info info) {
    const Trainer::Step step{to_number(info[1], "learningRate"), to_number(info[1], "weightDecay"),
                             to_number(info[1], "maxNorm"), static_cast<int64_t>(to_number(info[1], "number"))};
    return submit([gradients = to_floats(info[0]), step](Trainer& trainer) { trainer.step(gradients, step); });
  }

  Napi::Value save(Info) {
    return submit([](Trainer& trainer) { return trainer.save(); });
  }
};

struct DecoderHandle : Handle<DecoderHandle, Decoder> {
  using Handle::Handle;

  static Napi::Function type(Napi::Env env) {
    return define(
        env, "Decoder",
        {InstanceMethod("forward", &DecoderHandle::forward), InstanceMethod("release", &DecoderHandle::release),
         InstanceMethod("logProbabilities", &DecoderHandle::log_probabilities),
         InstanceMethod("gradientNorms", &DecoderHandle::gradient_norms),
         InstanceMethod("sample", &DecoderHandle::sample)});
  }

  Napi::Value forward(Info info) {
    return submit([id = to_id(info[0]), batch = to_batch(info[1]), passes = to_integers(info[2]),
                   sequences = to_integers(info[3]), track = info[4].ToBoolean().Value()](Decoder& decoder) {
      decoder.forward(id, batch, passes, sequences, track);
    });
  }

  Napi::Value release(Info info) {
    return submit([id = to_id(info[0])](Decoder& decoder) { decoder.release(id); });
  }

  Napi::Value log_probabilities(Info info) {
    return submit([choices = to_choices(info[0])](Decoder& decoder) { return decoder.log_probabilities(choices); });
  }

  Napi::Value gradient_norms(Info info) {
    return submit([id = to_id(info[0]), choices = to_choices(info[1])](Decoder& decoder) {
      return decoder.gradient_norms(id, choices);
    });
  }

  Napi::Value sample(Info info) {
    return submit(
        [rows = to_choices(info[0]), temperature = info[1].ToNumber().DoubleValue(),
         quantiles = to_floats(info[2])](Decoder& decoder) { return decoder.sample(rows, temperature, quantiles); });
  }
};

// process.exit() skips the cleanup hooks, and libtorch's static destructors must not run under a working thread.
void stop_all(Info info) {
  Workers& workers = *info.Env().GetInstanceData<Workers>();
  while (!workers.empty()) (*workers.begin())->stop();
}

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  install_memory_pool();
  env.SetInstanceData(new Workers);
  exports["Encoder"] = EncoderHandle::type(env);
  exports["Trainer"] = TrainerHandle::type(env);
  exports["Decoder"] = DecoderHandle::type(env);
  exports["stopAll"] = Napi::Function::New(env, stop_all);
  return exports;
}

}  // namespace

NODE_API_MODULE(ragward, initialise)

}  // namespace ragward
