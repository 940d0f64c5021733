// Raw and smart pointers as links.
#ifndef DEEPMAP_POINTERS_HPP
#define DEEPMAP_POINTERS_HPP

#include <cstdint>
#include <memory>

#include "access.hpp"
#include "element.hpp"
#include "polymorphism.hpp"
#include "types.hpp"

namespace deepmap::detail {

/// `show_slot` shows all of a pointer but the word that holds the address, and returns that word.
template <class P> struct Pointer {
  static_assert(is_raw_pointer<P>, "deepmap: this member is not a pointer. Write m.member(name, member).");
  using Pointee = std::remove_pointer_t<decltype(detail::unrestricted(std::declval<P>()))>;
  static Pointee* const& show_slot(Element&, const P& pointer) { return field_at<Pointee*>(pointer); }
};

template <class T, class Deleter> struct Pointer<std::unique_ptr<T, Deleter>> {
  using Unique = std::unique_ptr<T, Deleter>;
  using Pointee = std::remove_extent_t<T>;
  static_assert(std::is_same_v<typename Unique::pointer, Pointee*>,
                "deepmap: this unique_ptr holds a handle and not a pointer. Write m.skip(name, member).");

  static Pointee* const& show_slot(Element& element, const Unique& pointer) {
    element.expect_layout(&pointer, deepmap::get(pointer) == pointer.get());
    if constexpr (sizeof(Unique) > sizeof(void*)) {
      const std::size_t deleter_offset = unique_offset<Unique> == 0 ? sizeof(void*) : 0;
      element.skip(&field_at<char>(pointer, deleter_offset), sizeof(Unique) - sizeof(void*));
    }
    return field_at<Pointee*>(pointer, unique_offset<Unique>);
  }
};

template <class T> struct Pointer<std::shared_ptr<T>> {
  using Pointee = std::remove_extent_t<T>;

  // With no control block on the device, it is an alias that owns nothing.
  static Pointee* const& show_slot(Element& element, const std::shared_ptr<T>& pointer) {
    element.expect_layout(&pointer, deepmap::get(pointer) == pointer.get());
    element.skip(&field_at<char>(pointer, sizeof(void*)), sizeof(pointer) - sizeof(void*));
    return field_at<Pointee*>(pointer);
  }
};

template <class Pointee>
inline constexpr Access access_to = std::is_const_v<Pointee> ? Access::constant : Access::writable;

/// What a raw or smart pointer says about its target. With a deleter of its own, a unique_ptr may own nothing.
template <class P> inline constexpr Access access_through = access_to<typename Pointer<P>::Pointee>;
template <class T>
inline constexpr Access access_through<std::unique_ptr<T>> =
    std::is_const_v<T> ? Access::owned_constant : Access::owned_writable;

/// A link at `slot` to `count` elements that are exactly `Item`s.
template <class Item>
void show_link(Element& element, const void* slot, Form form, const void* target, std::ptrdiff_t count,
               Access access = access_to<Item>) {
  element.link(slot, form, {target, count, type_of<std::remove_cv_t<Item>>(element.device()), 0}, access);
}

/// A link to one object, whatever its dynamic type.
template <class P> void show_pointer(Element& element, const P& pointer) {
  const auto& slot = Pointer<P>::show_slot(element, pointer);
  if (!slot)
    return element.link(&slot, Form::pointer, {nullptr, 0, type_of<char>(emulated_device), 0}, access_through<P>);
  const Target target = whole_object(*slot, element.device());
  if (!target.type) return element.fail(&slot, why_unregistered(*slot));
  element.link(&slot, Form::pointer, target, access_through<P>);
}

template <class P> void show_view(Element& element, const P& pointer, const void* owner) {
  static_assert(is_raw_pointer<P>, "deepmap: a view is a raw pointer. For a container or a smart pointer, write "
                                   "m.member(name, member).");
  element.view(&field_at<char>(pointer), owner);
}

template <class Owner, class = void> inline constexpr bool has_data = false;
template <class Owner>
inline constexpr bool has_data<Owner, decltype(void(std::declval<const Owner&>().data()))> = true;

/// Where the elements of a container, an array or a pointer start.
template <class Owner> const void* start_of(const Owner& owner) {
  if constexpr (has_data<Owner>) return owner.data();
  else if constexpr (std::is_class_v<Owner>) return owner.get();
  else return owner;
}

/// The product of some extents. The engine refuses what stands for a negative extent or an overflow.
template <class... Extents> std::ptrdiff_t product_of(const Extents&... extents) {
  static_assert((std::is_integral_v<Extents> && ...), "deepmap: a length must be an integer.");
  std::ptrdiff_t product = 1;
  for (const std::ptrdiff_t extent : {static_cast<std::ptrdiff_t>(extents)...}) {
    if (extent < 0) return extent;
    if (__builtin_mul_overflow(product, extent, &product)) product = PTRDIFF_MAX;
  }
  return product;
}

} // namespace deepmap::detail

#endif
