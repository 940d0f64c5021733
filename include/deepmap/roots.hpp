// Turns the arguments of a call into the engine's root.
#ifndef DEEPMAP_ROOTS_HPP
#define DEEPMAP_ROOTS_HPP

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "containers.hpp"
#include "device.hpp"

namespace deepmap::detail {

/// A root, and where in it the caller's reference points.
struct Root {
  deepmap_root whole;
  std::size_t displacement = 0;
  /// What the caller passed and its class, if that is one object with virtual functions.
  const void* polymorphic = nullptr;
  const std::type_info* dynamic_class = nullptr;
};

inline DeviceIndex device_of(const Call& call) {
  const Device device = current_device(call);
  const DeviceIndex index =
      device.kind == DeviceKind::emulated ? emulated_device : 1 + static_cast<DeviceIndex>(device.number);
  if (index >= device_count)
    throw Error(DEEPMAP_ERROR_LIMIT, "deepmap.hpp serves GPUs 0 to 63. Set CUDA_VISIBLE_DEVICES.");
  return index;
}

/// An error in the engine's words: the call, and why its root cannot be mapped.
[[noreturn]] inline void refuse(const char* verb, const Call& call, const std::string& type,
                                const std::string& reason) {
  const deepmap_call& site = *call.c_call();
  const std::string name = site.name ? site.name : type;
  throw Error(DEEPMAP_ERROR_DESCRIPTION,
              verb + ("(" + name) + ") at " + site.file + ":" + std::to_string(site.line) + ": " + name +
                  " cannot be mapped: " + reason + ".",
              name);
}

template <class T> inline constexpr int role_of_root = std::is_const_v<T> ? DEEPMAP_CONST_ROOT : DEEPMAP_NORMAL;

inline Root bytes_root(const void* address, std::size_t bytes, int role = DEEPMAP_NORMAL) {
  return {{address, static_cast<std::ptrdiff_t>(bytes), type_of<char>(emulated_device), role}};
}

inline deepmap_counts counts_of(const Root& root, const Call& call) {
  deepmap_counts counts{};
  expect_success(deepmap_call_counts(call.c_call(), &root.whole, &counts));
  return counts;
}

/// The vtable pointers that polymorphic roots had when they entered. A base's constructor sees only the base, and the
/// derived class may have the same size, so nothing else shows that `copyin(*this)` has sliced an object.
class EnteredClasses {
public:
  static void note(const Root& root) {
    if (!root.polymorphic) return;
    const void* vtable = nullptr;
    std::memcpy(&vtable, root.polymorphic, sizeof(vtable));
    const std::lock_guard<std::mutex> lock(mutex_);
    entered()[root.polymorphic] = {vtable, root.dynamic_class};
  }

  /// Forgets an object that has left. It may have been freed already.
  static void forget(const void* object, const Call& call) {
    if (!object) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!is_entered(object, call)) entered().erase(object);
  }

  /// The class that some part of a live object had when it entered, if that is not its class now.
  static const std::type_info* earlier_class(const void* whole, std::size_t size, const Call& call) {
    const std::lock_guard<std::mutex> lock(mutex_);
    auto part = entered().lower_bound(whole);
    while (part != entered().end() && distance(whole, part->first) < size) {
      if (std::memcmp(part->first, &part->second.first, sizeof(void*)) == 0) ++part;
      else if (is_entered(part->first, call)) return part->second.second;
      else part = entered().erase(part);
    }
    return nullptr;
  }

private:
  using Map = std::map<const void*, std::pair<const void*, const std::type_info*>>;

  static bool is_entered(const void* object, const Call& call) {
    const deepmap_counts counts = counts_of(bytes_root(object, 1), call);
    return counts.structured + counts.dynamic > 0;
  }

  DEEPMAP_DETAIL_SHARED static Map& entered() {
    static Map* const map = new Map; // It outlives static destructors.
    return *map;
  }

  DEEPMAP_DETAIL_SHARED static inline std::mutex mutex_;
};

/// `count` elements that are exactly `T`s, or bytes if they have no type.
template <class T> Root exact_root(T* elements, std::size_t count, const Call& call) {
  if constexpr (std::is_void_v<T>) {
    return bytes_root(elements, count, role_of_root<T>);
  } else {
    const DeviceIndex device = is_plain<T>() ? emulated_device : device_of(call);
    harvest_vtables(device);
    return {{elements, static_cast<std::ptrdiff_t>(count), type_of<std::remove_cv_t<T>>(device), role_of_root<T>}};
  }
}

/// The whole of an object with virtual functions.
template <class T> Root dynamic_root(const char* verb, T& object, DeviceIndex device, const Call& call) {
  harvest_vtables(device);
  const Target whole = whole_object(object, device);
  if (!whole.type) refuse(verb, call, name_of(typeid(T)), why_unregistered(object));
  if (const std::type_info* earlier = EnteredClasses::earlier_class(whole.address, whole.type->size, call)) {
    refuse(verb, call, whole.type->name,
           "it was mapped when its class was " + name_of(*earlier) +
               ", as in a base's constructor, so the device holds a sliced object. Release it, "
               "and map it once it is constructed");
  }
  return {{whole.address, 1, whole.type, role_of_root<T>}, whole.displacement, std::addressof(object), &typeid(object)};
}

/// The arguments of a verb: `count` elements, of which a single one may have a derived class.
template <class T> struct Data {
  T* elements;
  std::size_t count;

  Root root(const char* verb, const Call& call) const {
    if constexpr (std::is_polymorphic_v<T>) {
      if (elements && count == 1) return dynamic_root(verb, *elements, device_of(call), call);
    }
    if constexpr (std::is_abstract_v<T>) {
      if (elements && count > 1) refuse(verb, call, name_of(typeid(T)), "an abstract class has no arrays");
      return bytes_root(nullptr, 0);
    } else {
      return exact_root(elements, count, call);
    }
  }

  /// A root in the same block, found without reading the data.
  Root unread_root(const Call& call) const {
    if constexpr (std::is_polymorphic_v<T>) return {bytes_root(elements, count ? 1 : 0).whole, 0, elements};
    else return exact_root(elements, count, call);
  }
};

/// One object, or the elements of a C array.
template <class T> Data<std::remove_extent_t<T>> data_of(T& object) {
  static_assert(!is_raw_pointer<T>, "deepmap: a raw pointer does not say what it points to. Pass the object, as in "
                                    "copyin(*pointer), or a count too, as in copyin(pointer, count).");
  if constexpr (std::is_array_v<T>) return {object, std::extent_v<T>};
  else return {std::addressof(object), 1};
}

/// The bytes of an object, which need not be described unless it is polymorphic.
template <class T> Root lookup_root(const char* verb, T& object, const Call& call) {
  if constexpr (std::is_polymorphic_v<T>) {
    // Its size is the same for every device.
    const Root root = dynamic_root(verb, object, emulated_device, call);
    return {bytes_root(root.whole.address, root.whole.type->size).whole, root.displacement};
  } else {
    return bytes_root(std::addressof(object), sizeof(T));
  }
}

template <class T> constexpr void expect_writable() {
  static_assert(!std::is_const_v<T>, "deepmap: this call writes to the host, and its data is const. Write copyin and "
                                     "release, or region<Clause::copyin>(data), for data that stays as it is.");
}

} // namespace deepmap::detail

#endif
