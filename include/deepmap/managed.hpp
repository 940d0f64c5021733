// Managed memory, which host and device share.
#ifndef DEEPMAP_MANAGED_HPP
#define DEEPMAP_MANAGED_HPP

#include <cstddef>
#include <cstdint>
#include <new>

#include "device.hpp"

namespace deepmap {

/// An allocator for standard containers: `std::vector<double, deepmap::ManagedAllocator<double>>`.
///
/// Mapping such a container prefetches its elements and does not copy them. The memory belongs to the current device,
/// which must still be current when it is freed. Running out of it throws `deepmap::Error`.
template <class T> struct DEEPMAP_DETAIL_SHARED ManagedAllocator {
  using value_type = T;

  ManagedAllocator() = default;
  template <class U> ManagedAllocator(const ManagedAllocator<U>&) noexcept {}

  T* allocate(std::size_t count, Call call = {}) {
    if (count > PTRDIFF_MAX / sizeof(T)) throw std::bad_array_new_length();
    void* memory = nullptr;
    detail::checked(deepmap_call_malloc_managed, call.c_call(), static_cast<std::ptrdiff_t>(count * sizeof(T)),
                    static_cast<std::ptrdiff_t>(alignof(T)), &memory);
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, std::size_t, Call call = {}) noexcept {
    detail::handling_errors([&] { detail::checked(deepmap_call_free_managed, call.c_call(), memory); });
  }

  template <class U> bool operator==(const ManagedAllocator<U>&) const noexcept { return true; }
  template <class U> bool operator!=(const ManagedAllocator<U>&) const noexcept { return false; }
};

} // namespace deepmap

#endif
