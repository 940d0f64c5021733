// Errors, and the way of an exception from a description back to the call that ran it.
#ifndef DEEPMAP_ERROR_HPP
#define DEEPMAP_ERROR_HPP

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "../deepmap.h"

// For variables of which a process needs one copy, whatever visibility its libraries are built with.
#define DEEPMAP_DETAIL_SHARED __attribute__((visibility("default")))

namespace deepmap {

/// A failed call. Its message says what happened, where, and what to do.
class DEEPMAP_DETAIL_SHARED Error : public std::runtime_error {
public:
  Error(deepmap_status status, const std::string& message, const std::string& path = {})
      : std::runtime_error(message), status_(status), path_(path) {}

  /// A `DEEPMAP_ERROR_` code.
  deepmap_status status() const noexcept { return status_; }

  /// The member at fault, as in "solver.blocks[3].u", or "".
  const char* path() const noexcept { return path_.what(); }

private:
  deepmap_status status_;
  std::runtime_error path_; // A string that is copied without throwing.
};

using ErrorHandler = void (*)(const Error&);

namespace detail {

DEEPMAP_DETAIL_SHARED inline std::atomic<ErrorHandler> error_handler{nullptr};

/// Runs the body of a destructor, which cannot throw.
template <class Body> void handling_errors(Body body) noexcept {
  const auto handle = [](const Error& error) {
    // A child's copy of a scope ends when the child exits, and the data is still its parent's.
    if (error.status() == DEEPMAP_ERROR_FORKED) return;
    if (const ErrorHandler handler = error_handler.load()) return handler(error);
    std::fprintf(stderr, "deepmap: %s\n", error.what());
    // Aborting while unwinding would hide the first failure.
    if (std::uncaught_exceptions() == 0) std::abort();
  };
  try {
    body();
  } catch (const Error& error) {
    handle(error);
  } catch (const std::exception& exception) {
    handle(Error(DEEPMAP_ERROR_DESCRIPTION, std::string("a description threw: ") + exception.what()));
  } catch (...) {
    handle(Error(DEEPMAP_ERROR_DESCRIPTION, "a description threw"));
  }
}

/// Exceptions that descriptions have thrown. A worker does not know whose call it serves, so it leaves the exception
/// here and refuses its element with a numbered reason, which the engine carries to the right caller.
class Thrown {
public:
  /// Keeps the current exception, and returns the reason.
  std::string keep() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!kept_) kept_ = new std::vector<std::exception_ptr>;
    kept_.load()->push_back(std::current_exception());
    return reason + std::to_string(kept_.load()->size() - 1);
  }

  /// The exception that a message is about, if any.
  std::exception_ptr find(const char* message) {
    const char* const found = std::strstr(message, reason);
    if (!found) return nullptr;
    const std::size_t number = std::strtoull(found + std::strlen(reason), nullptr, 10);
    const std::lock_guard<std::mutex> lock(mutex_);
    return kept_ && number < kept_.load()->size() ? (*kept_)[number] : nullptr;
  }

  void begin_call() { ++calls_; }

  /// Several workers may have thrown. All are let go once no call can ask for them.
  void end_call() {
    if (--calls_ != 0 || !kept_) return;
    std::unique_lock<std::mutex> lock(mutex_);
    const auto* const unwanted = calls_ == 0 ? kept_.exchange(nullptr) : nullptr;
    lock.unlock();
    delete unwanted;
  }

private:
  static constexpr const char* reason = "its description threw exception number ";
  std::mutex mutex_;
  std::atomic<std::size_t> calls_{0};
  std::atomic<std::vector<std::exception_ptr>*> kept_{nullptr};
};

DEEPMAP_DETAIL_SHARED inline Thrown thrown;

[[noreturn, gnu::cold]] inline void throw_last_error(deepmap_status status) {
  if (const std::exception_ptr exception = thrown.find(deepmap_last_error())) std::rethrow_exception(exception);
  throw Error(status, deepmap_last_error(), deepmap_last_error_path());
}

/// Throws if a call that runs no description has failed.
inline void expect_success(deepmap_status status) {
  if (status != DEEPMAP_OK) throw_last_error(status);
}

/// Calls any function of the C interface, and throws if it fails.
template <class Function, class... Arguments> void checked(Function function, Arguments... arguments) {
  struct Scope {
    Scope() { thrown.begin_call(); }
    ~Scope() { thrown.end_call(); }
  } scope;
  expect_success(function(arguments...));
}

} // namespace detail

/// Sets what happens to an error in the destructor of a region or a queue, and returns the earlier handler. With null,
/// the default, the error is printed and the program aborts. A handler must not throw.
inline ErrorHandler set_error_handler(ErrorHandler handler) { return detail::error_handler.exchange(handler); }

} // namespace deepmap

#endif
