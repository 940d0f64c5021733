// The verbs. Each takes one object, or a pointer and a count of elements (of bytes, for a void pointer), and works on
// all that these reach. They mean what OpenACC's data routines do, and throw deepmap::Error.
#ifndef DEEPMAP_CALLS_HPP
#define DEEPMAP_CALLS_HPP

#include "parts.hpp"
#include "roots.hpp"

namespace deepmap {

namespace detail {

/// What a pointer to the device's copy of a `T` points to. An array gives a pointer to its first element.
template <class T> using OnDevice = std::remove_extent_t<T>;

template <class T> T* displaced(void* device, const Root& root) {
  return static_cast<T*>(static_cast<void*>(static_cast<char*>(device) + root.displacement));
}

template <class T> T* enter(const Root& root, int clause, const Call& call) {
  void* device = nullptr;
  checked(deepmap_call_enter, call.c_call(), &root.whole, clause, &device);
  EnteredClasses::note(root);
  return displaced<T>(device, root);
}

inline void leave(const Root& root, int clause, int release, const Call& call) {
  checked(deepmap_call_exit, call.c_call(), &root.whole, clause, release);
  EnteredClasses::forget(root.polymorphic, call);
}

template <class T> void copy_out(Data<T> data, int release, const Call& call) {
  expect_writable<T>();
  leave(data.root("copyout", call), DEEPMAP_COPYOUT, release, call);
}

inline void update(const Root& root, int direction, const Parts& parts, const Call& call) {
  parts.with_c_parts([&](const deepmap_parts* chosen) {
    checked(deepmap_call_update, call.c_call(), direction, &root.whole, 1, chosen);
  });
}

[[gnu::cold]] inline void* locate_by_name(const void* host, std::ptrdiff_t bytes, const std::type_info& id,
                                          const Call& call) {
  const std::string name = call.c_call()->name ? call.c_call()->name : name_of(id);
  void* device = nullptr;
  checked(deepmap_call_locate, call.named(name.c_str()).c_call(), host, bytes, &device);
  return device;
}

/// The device's copy of some bytes, or null. Only the checker and an error need their name, or run a description.
inline void* locate(const void* host, std::ptrdiff_t bytes, const std::type_info& id, const Call& call) {
  void* device = nullptr;
  if (!deepmap_is_checking() && deepmap_call_locate(call.c_call(), host, bytes, &device) == DEEPMAP_OK) return device;
  return locate_by_name(host, bytes, id, call);
}

} // namespace detail

/// Maps and uploads what is not on the device yet, adds one to the count, and returns the device's copy.
template <class T> detail::OnDevice<T>* copyin(T& object, Call call = {}) {
  return detail::enter<detail::OnDevice<T>>(detail::data_of(object).root("copyin", call), DEEPMAP_COPYIN, call);
}
template <class T> T* copyin(T* elements, std::size_t count, Call call = {}) {
  return detail::enter<T>(detail::Data<T>{elements, count}.root("copyin", call), DEEPMAP_COPYIN, call);
}

/// As `copyin`, but uploads only the blocks that hold links or input.
template <class T> detail::OnDevice<T>* create(T& object, Call call = {}) {
  return detail::enter<detail::OnDevice<T>>(detail::data_of(object).root("create", call), DEEPMAP_CREATE, call);
}
template <class T> T* create(T* elements, std::size_t count, Call call = {}) {
  return detail::enter<T>(detail::Data<T>{elements, count}.root("create", call), DEEPMAP_CREATE, call);
}

/// Takes one from the count. What leaves the device is copied back.
template <class T> void copyout(T& object, Call call = {}) {
  detail::copy_out(detail::data_of(object), DEEPMAP_ONCE, call);
}
template <class T> void copyout(T* elements, std::size_t count, Call call = {}) {
  detail::copy_out(detail::Data<T>{elements, count}, DEEPMAP_ONCE, call);
}

/// As `copyout`, but undoes every `copyin` and `create`.
template <class T> void copyout_finalize(T& object, Call call = {}) {
  detail::copy_out(detail::data_of(object), DEEPMAP_FINALIZE, call);
}
template <class T> void copyout_finalize(T* elements, std::size_t count, Call call = {}) {
  detail::copy_out(detail::Data<T>{elements, count}, DEEPMAP_FINALIZE, call);
}

/// OpenACC's `delete`: takes one from the count, and copies nothing. It reads no host memory.
template <class T> void release(T& object, Call call = {}) {
  detail::leave(detail::data_of(object).unread_root(call), DEEPMAP_DELETE, DEEPMAP_ONCE, call);
}
template <class T> void release(T* elements, std::size_t count, Call call = {}) {
  detail::leave(detail::Data<T>{elements, count}.unread_root(call), DEEPMAP_DELETE, DEEPMAP_ONCE, call);
}

/// As `release`, but undoes every `copyin` and `create`.
template <class T> void release_finalize(T& object, Call call = {}) {
  detail::leave(detail::data_of(object).unread_root(call), DEEPMAP_DELETE, DEEPMAP_FINALIZE, call);
}
template <class T> void release_finalize(T* elements, std::size_t count, Call call = {}) {
  detail::leave(detail::Data<T>{elements, count}.unread_root(call), DEEPMAP_DELETE, DEEPMAP_FINALIZE, call);
}

/// Sends the host's values, and follows its current links. The data may be any object or range inside a mapped graph.
template <class T> void update_device(T& object, const Parts& parts, Call call = {}) {
  detail::update(detail::data_of(object).root("update_device", call), DEEPMAP_TO_DEVICE, parts, call);
}
template <class T> void update_device(T* elements, std::size_t count, const Parts& parts, Call call = {}) {
  detail::update(detail::Data<T>{elements, count}.root("update_device", call), DEEPMAP_TO_DEVICE, parts, call);
}
template <class T> void update_device(T& object, Call call = {}) { deepmap::update_device(object, Parts(), call); }
template <class T> void update_device(T* elements, std::size_t count, Call call = {}) {
  deepmap::update_device(elements, count, Parts(), call);
}

/// Brings the device's values back, once it has checked that the host's links are those that the device has.
template <class T> void update_self(T& object, const Parts& parts, Call call = {}) {
  detail::expect_writable<T>();
  detail::update(detail::data_of(object).root("update_self", call), DEEPMAP_TO_HOST, parts, call);
}
template <class T> void update_self(T* elements, std::size_t count, const Parts& parts, Call call = {}) {
  detail::expect_writable<T>();
  detail::update(detail::Data<T>{elements, count}.root("update_self", call), DEEPMAP_TO_HOST, parts, call);
}
template <class T> void update_self(T& object, Call call = {}) { deepmap::update_self(object, Parts(), call); }
template <class T> void update_self(T* elements, std::size_t count, Call call = {}) {
  deepmap::update_self(elements, count, Parts(), call);
}

/// Points the device's copy of a pointer to the device's copy of its target. Both are mapped, as flat ranges.
template <class P> void attach(const P& pointer, Call call = {}) {
  static_assert(detail::is_raw_pointer<P>, "deepmap: attach takes the pointer itself. Write attach(object.pointer).");
  detail::checked(deepmap_call_attach, call.c_call(), &detail::field_at<char>(pointer));
}

/// Undoes one `attach`, or all of them.
template <class P> void detach(const P& pointer, Call call = {}) {
  detail::checked(deepmap_call_detach, call.c_call(), &detail::field_at<char>(pointer), DEEPMAP_ONCE);
}
template <class P> void detach_finalize(const P& pointer, Call call = {}) {
  detail::checked(deepmap_call_detach, call.c_call(), &detail::field_at<char>(pointer), DEEPMAP_FINALIZE);
}

/// Whether all of the data's own bytes are on the device.
template <class T> bool is_present(const T& object, Call call = {}) {
  static_assert(!detail::is_raw_pointer<T>, "deepmap: write is_present(*pointer) or is_present(pointer, count).");
  return detail::counts_of(detail::lookup_root("is_present", object, call), call).present != 0;
}
template <class T> bool is_present(T* elements, std::size_t count, Call call = {}) {
  return detail::counts_of(detail::Data<T>{elements, count}.root("is_present", call), call).present != 0;
}

/// The device's copy of an object, or null if it has none. It walks nothing. An object that is partly there is an
/// error.
template <class T> T* deviceptr(T& object, Call call = {}) {
  const detail::Root root = detail::lookup_root("deviceptr", object, call);
  void* const device = detail::locate(root.whole.address, root.whole.count, typeid(object), call);
  return device ? detail::displaced<T>(device, root) : nullptr;
}

/// The device address of any mapped element, or null.
template <class T> T* deviceptr(T* pointer, Call call = {}) {
  if constexpr (std::is_polymorphic_v<T>) return pointer ? deepmap::deviceptr(*pointer, call) : nullptr;
  else return static_cast<T*>(detail::locate(pointer, 0, typeid(pointer), call));
}

/// The inverse of `deviceptr`.
template <class T> T* hostptr(T* device, Call call = {}) {
  void* host = nullptr;
  detail::expect_success(deepmap_call_hostptr(call.c_call(), device, &host));
  return static_cast<T*>(host);
}

} // namespace deepmap

#endif
