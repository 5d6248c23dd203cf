// A part of an immutable object that is computed when first needed.
#pragma once

#include <atomic>
#include <memory>

namespace lapgraph {

/// Threads may share it. It takes no lock, so that a cancelled or forked thread cannot leave one
/// held: threads that race each compute the value, and all keep the first.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(Lazy&& other) noexcept : value_(other.value_.exchange(nullptr)) {}
  Lazy& operator=(Lazy&& other) noexcept {
    delete value_.exchange(other.value_.exchange(nullptr));
    return *this;
  }
  ~Lazy() { delete value_.load(); }

  /// Null until it has been computed.
  const T* find() const { return value_; }

  template <class Make>
  const T& get(Make&& make) const {
    T* value = value_;
    if (value != nullptr) return *value;
    auto fresh = std::make_unique<T>(make());
    return value_.compare_exchange_strong(value, fresh.get()) ? *fresh.release() : *value;
  }

 private:
  mutable std::atomic<T*> value_{nullptr};
};

}  // namespace lapgraph
