// The standard library's containers and smart pointers. They keep their type and layout on the device.
#ifndef DEEPMAP_CONTAINERS_HPP
#define DEEPMAP_CONTAINERS_HPP

#include "access.hpp"
#include "members.hpp"

namespace deepmap::detail {

template <class T, class Allocator> struct Layout<std::vector<T, Allocator>> {
  using Vector = std::vector<T, Allocator>;
  using Item = T;
  static constexpr bool is_plain() { return false; }
  static void show(Element& element, const Vector& vector) { show_as<T>(element, vector); }

  template <class Shown> static void show_as(Element& element, const Vector& vector) {
    const Elements<const T> items = deepmap::elements(vector);
    if constexpr (!std::is_same_v<T, bool>)
      element.expect_layout(&vector, items.data() == vector.data() && items.size() == vector.size());
    constexpr bool is_default = std::is_same_v<Allocator, std::allocator<T>>;
    show_link<Shown>(element, &vector, Form::vector, items.data(), product_of(items.size()),
                     is_default ? Access::owned_as_holder : Access::from_own_allocator);
  }
};

/// An array that lies inside its owner.
template <class Array, class T, std::size_t N> struct InlineArray {
  using Item = T;
  static constexpr bool is_plain() { return detail::is_plain<T>(); }
  static void show(Element& element, const Array& array) { show_as<std::remove_cv_t<T>>(element, array); }

  template <class Shown> static void show_as(Element& element, const Array& array) {
    element.array_of(sizeof(T));
    if constexpr (is_opaque<Shown>()) element.values<Shown>(&array, sizeof(Array));
    else if (detail::is_plain<Shown>() && !element.wants_names()) element.data(&array, sizeof(Array));
    else show_each<Shown>(element, array);
  }

  template <class Shown> static void show_each(Element& element, const Array& array) {
    for (std::size_t offset = 0; offset != N * sizeof(T); offset += sizeof(T)) {
      const Shown& item = field_at<Shown>(array, offset);
      element.item(offset / sizeof(T), std::addressof(item), sizeof(T), [&] { detail::show<Shown>(element, item); });
    }
  }
};

template <class T, std::size_t N> struct Layout<T[N]> : InlineArray<T[N], T, N> {};
template <class T, std::size_t N> struct Layout<std::array<T, N>> : InlineArray<std::array<T, N>, T, N> {};

template <class T> struct Layout<std::complex<T>> {
  static constexpr bool is_plain() { return true; }
  static void show(Element& element, const std::complex<T>& number) {
    element.values<std::complex<T>>(&number, sizeof(number));
  }
};

template <class First, class Second> struct Layout<std::pair<First, Second>> {
  static constexpr bool is_plain() { return detail::is_plain<First>() && detail::is_plain<Second>(); }

  static void show(Element& element, const std::pair<First, Second>& pair) {
    show_half(element, "first", pair.first);
    show_half(element, "second", pair.second);
  }

  template <class T> static void show_half(Element& element, const char* name, const T& half) {
    element.field(name, Role::normal, std::addressof(half), sizeof(T), [&] { detail::show<T>(element, half); });
  }
};

/// A kernel may fill or empty an optional of plain data. Otherwise its flag decides which links there are.
template <class T> struct Layout<std::optional<T>> {
  static constexpr bool is_plain() { return detail::is_plain<T>(); }

  static void show(Element& element, const std::optional<T>& optional) {
    const T* const value = optional ? std::addressof(*optional) : nullptr;
    element.expect_layout(&optional, deepmap::get(optional) == value);
    if constexpr (is_plain()) {
      element.data(&optional, sizeof(optional));
    } else {
      if (value) detail::show<std::remove_cv_t<T>>(element, *value);
      else element.skip(&optional, sizeof(T));
      element.variant(field_at<bool>(optional, sizeof(T)), &optional, sizeof(optional));
    }
  }
};

template <class Smart, class T> struct SmartPointer {
  static constexpr bool is_plain() { return false; }

  static void show(Element& element, const Smart& pointer) {
    static_assert(!std::is_array_v<T>, "deepmap: a smart pointer to an array does not know its length. Write "
                                       "m.array(name, pointer, length).");
    show_pointer(element, pointer);
  }
};

template <class T, class Deleter>
struct Layout<std::unique_ptr<T, Deleter>> : SmartPointer<std::unique_ptr<T, Deleter>, T> {};
template <class T> struct Layout<std::shared_ptr<T>> : SmartPointer<std::shared_ptr<T>, T> {};

#if __cplusplus >= 202002L
/// A span is a link, so its elements are mapped with it. Where they lie inside other mapped data, they stay there.
template <class T, std::size_t N> struct Layout<std::span<T, N>> {
  using Item = T;
  static constexpr bool is_plain() { return false; }
  static void show(Element& element, const std::span<T, N>& span) { show_as<T>(element, span); }

  template <class Shown> static void show_as(Element& element, const std::span<T, N>& span) {
    const Elements<T> items = deepmap::elements(span);
    element.expect_layout(&span, items.data() == span.data() && items.size() == span.size());
    const Form form = N == std::dynamic_extent ? Form::slice : Form::pointer;
    show_link<Shown>(element, &span, form, items.data(), product_of(items.size()));
  }
};
#endif

} // namespace deepmap::detail

#endif
