#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace assay {

/// The base of everything that Assay throws. The message is fit to show to a user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, option or argument is broken or unsupported.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The job's Monitor asked it to stop.
class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

/// Throws an InputError with a formatted message.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and puts "`place`: " before the message of any InputError that it throws.
template <class Action>
decltype(auto) located_at(std::string_view place, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse("{}: {}", place, error.what());
  }
}

}  // namespace assay
