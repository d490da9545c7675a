#pragma once

#include <stdexcept>
#include <string>

namespace ragward {

// Reaches JavaScript as a RagwardError with this code.
struct Error : std::runtime_error {
  Error(const char* code, const std::string& message) : std::runtime_error(message), code(code) {}
  const char* code;
};

inline void require(bool condition, const char* what) {
  if (!condition) throw Error("INVALID_INPUT", std::string("The native core was given ") + what + ".");
}

}  // namespace ragward
