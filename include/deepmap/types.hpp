// Makes the engine's type for a C++ type, on first use.
#ifndef DEEPMAP_TYPES_HPP
#define DEEPMAP_TYPES_HPP

#include <array>
#include <atomic>
#include <cstdlib>
#include <cxxabi.h>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "element.hpp"
#include "error.hpp"
#include "padding.hpp"
#include "traits.hpp"

namespace deepmap::detail {

inline std::string name_of(const std::type_info& id) {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(id.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  std::string text = name ? name.get() : id.name();
  const std::string noise = "(anonymous namespace)::";
  for (std::size_t at; (at = text.find(noise)) != std::string::npos;) text.erase(at, noise.size());
  return text;
}

/// Stands for T, with no `std::optional` in its name. libc++ lets `-fvisibility=hidden` hide that template, and with it
/// all that is named after one.
template <class T> struct VisibleForm { using type = T; };
template <class T> using Visible = typename VisibleForm<T>::type;

#if defined(_LIBCPP_VERSION)
/// Stands for a standard template with these arguments. `Example` is any visible instance of it.
template <class Example, class... Arguments> struct DEEPMAP_DETAIL_SHARED Like {};
template <class Example, class... Arguments> struct FormLike { using type = Like<Example, Visible<Arguments>...>; };

template <class T> struct VisibleForm<const T> { using type = const Visible<T>; };
template <class T> struct VisibleForm<std::optional<T>> : FormLike<void, T> {};
template <class T> struct VisibleForm<std::allocator<T>> : FormLike<std::allocator<char>, T> {};
template <class T> struct VisibleForm<std::default_delete<T>> : FormLike<std::default_delete<char>, T> {};
template <class T> struct VisibleForm<std::shared_ptr<T>> : FormLike<std::shared_ptr<char>, T> {};
template <class T, class D> struct VisibleForm<std::unique_ptr<T, D>> : FormLike<std::unique_ptr<char>, T, D> {};
template <class T, class A> struct VisibleForm<std::vector<T, A>> : FormLike<std::vector<char>, T, A> {};
template <class T, class U> struct VisibleForm<std::pair<T, U>> : FormLike<std::pair<char, char>, T, U> {};
template <class T, std::size_t N> struct VisibleForm<std::array<T, N>> : FormLike<std::array<char, N>, T> {};
#endif

/// One value for each class T in the process. Clang would hide a variable template in each shared library.
template <class T, class Value> struct DEEPMAP_DETAIL_SHARED PerVisibleClass { static inline Value value{}; };
template <class T, class Value> using PerClass = PerVisibleClass<Visible<T>, Value>;

/// One C++ type on one device. That is how a description, on a worker thread, learns which device it serves.
struct DEEPMAP_DETAIL_SHARED TypeRecord {
  deepmap_type type;
  std::string name;
  Padding padding;
  DeviceIndex device;
};

/// Records are never freed, since static destructors may still call deepmap.
struct DEEPMAP_DETAIL_SHARED TypeRecords {
  std::atomic<TypeRecord*> by_device[device_count];
};

template <class T, Purpose purpose>
void show_element(deepmap_visitor* visitor, const void* object, const TypeRecord& record) {
  Element element(visitor, purpose, object, sizeof(T), record.padding, record.device);
  Layout<T>::show(element, *static_cast<const T*>(object));
  element.finish();
}

template <class T, Purpose purpose>
[[gnu::flatten]] void show_quickly(deepmap_visitor* visitor, const void* object, const TypeRecord& record) {
  show_element<T, purpose>(visitor, object, record);
}

template <class T> void describe(deepmap_visitor* visitor, const void* object, void* context) noexcept {
  const auto& record = *static_cast<const TypeRecord*>(context);
  try {
    switch (static_cast<Purpose>(deepmap_purpose(visitor))) {
      case Purpose::compare: return show_quickly<T, Purpose::compare>(visitor, object, record);
      case Purpose::walk: return show_quickly<T, Purpose::walk>(visitor, object, record);
      case Purpose::names: return show_element<T, Purpose::names>(visitor, object, record);
    }
  } catch (...) {
    deepmap_show_failure(visitor, nullptr, thrown.keep().c_str());
  }
}

template <class T> [[gnu::cold, gnu::noinline]] TypeRecord* make_type_record(DeviceIndex device) {
  auto record = std::make_unique<TypeRecord>();
  record->name = name_of(typeid(T));
  record->device = device;
  record->type.name = record->name.c_str();
  record->type.size = sizeof(T);
  record->type.alignment = alignof(T);
  record->type.context = record.get();
  if constexpr (!is_opaque<T>()) record->type.describe = &describe<T>;
  if constexpr (is_plain<T>()) record->type.flags = DEEPMAP_NAMES_ONLY;
  else record->padding = Padding(value_bytes<T>());
  TypeRecord* first = nullptr;
  return PerClass<T, TypeRecords>::value.by_device[device].compare_exchange_strong(first, record.get())
             ? record.release()
             : first;
}

template <class T> deepmap_type* type_of(DeviceIndex device) {
  if constexpr (std::is_void_v<T> || std::is_function_v<T>) {
    static_assert(never<T>, "deepmap: this pointer has no element type. Write m.view(name, pointer) if other mapped "
                            "data holds its target, or m.skip(name, pointer).");
    return nullptr;
  } else {
    TypeRecord* const record = PerClass<T, TypeRecords>::value.by_device[device].load(std::memory_order_acquire);
    return &(record ? record : make_type_record<T>(device))->type;
  }
}

} // namespace deepmap::detail

#endif
