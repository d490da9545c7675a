#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runtime/error.h"

namespace ragward {

// A model's shape, as lib/models reads it from config.json. bindings/native.ts lists the keys.
struct Spec {
  std::map<std::string, std::vector<double>> numbers;
  std::map<std::string, std::string> texts;

  const std::vector<double>& list(const std::string& key) const { return find(numbers, key); }
  const std::string& text(const std::string& key) const { return find(texts, key); }
  double number(const std::string& key) const { return list(key).at(0); }
  int64_t size(const std::string& key) const { return static_cast<int64_t>(number(key)); }
  bool flag(const std::string& key) const { return numbers.contains(key) && number(key) != 0; }

 private:
  template <class T>
  static const T& find(const std::map<std::string, T>& values, const std::string& key) {
    const auto found = values.find(key);
    if (found == values.end()) throw Error("MODEL", "The model's description has no " + key + ".");
    return found->second;
  }
};

}  // namespace ragward
