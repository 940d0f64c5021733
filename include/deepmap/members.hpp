// What a description calls to show the members of its class.
#ifndef DEEPMAP_MEMBERS_HPP
#define DEEPMAP_MEMBERS_HPP

#include <memory>

#include "bases.hpp"
#include "element.hpp"
#include "pointers.hpp"
#include "polymorphism.hpp"

namespace deepmap {

namespace detail {

/// Stand for a raw pointer that is an element of a range: one that is followed, and one that owns nothing.
template <class P> struct DEEPMAP_DETAIL_SHARED Followed { P pointer; };
template <class P> struct DEEPMAP_DETAIL_SHARED Viewing { P pointer; };

/// Containers: `Item` is the type of their elements, and `show_as<Shown>` shows each as if it were a `Shown`.
template <class Range, class = void> inline constexpr bool is_range_of_pointers = false;
template <class Range>
inline constexpr bool is_range_of_pointers<Range, std::void_t<typename Layout<Range>::Item>> =
    is_raw_pointer<typename Layout<Range>::Item>;

template <class Base, class Derived, class = void>
inline constexpr bool is_virtual_base = std::is_convertible_v<Derived*, Base*>;
template <class Base, class Derived>
inline constexpr bool is_virtual_base<Base, Derived, decltype(void(static_cast<Derived*>(std::declval<Base*>())))> =
    false;

template <class T> void show(Element& element, const T& value) { Layout<std::remove_const_t<T>>::show(element, value); }

template <class T>
void show_class(Element& element, const T& object, const Vtables* vtables, Role role, std::size_t size = sizeof(T));

template <class Base, std::size_t bytes> struct Extended : Base { char tail[bytes]; };

/// The bytes of a base that are its own: a derived class may put members in the padding at its end.
template <class Base, std::size_t spare = 0> constexpr std::size_t size_as_base() {
  if constexpr (spare + 1 < std::min<std::size_t>(alignof(Base), 64) &&
                sizeof(Extended<Base, spare + 1>) == sizeof(Base)) {
    return size_as_base<Base, spare + 1>();
  } else {
    return sizeof(Base) - spare;
  }
}

} // namespace detail

/// Receives the members of one object:
///
///     void deepmap_members(deepmap::Members& m, const Mesh& mesh) {
///       m.member("spacing", mesh.spacing);
///       m.array("x", mesh.x, mesh.count);
///     }
///
/// A description runs on any thread, many times over, and may not call deepmap. Names are string literals. A length
/// that is itself a member travels with its link, and kernels may not change it.
class Members : DeepmapGlobalLookup {
public:
  /// A scalar, a standard container or smart pointer, an array, or a described or plain class.
  template <class T> void member(const char* name, const T& value) {
    named(name, value, [&] { detail::show<T>(element_, value); });
  }

  /// A raw or smart pointer to an array. Its length is the product of the extents.
  template <class P, class... Extents> void array(const char* name, const P& pointer, const Extents&... extents) {
    static_assert(sizeof...(Extents) > 0, "deepmap: an array needs a length. Write m.array(name, pointer, length), or "
                                          "m.pointer(name, pointer) for one object.");
    link_to_array<typename detail::Pointer<P>::Pointee>(name, pointer, extents...);
  }

  /// A table of `rows` pointers to rows. `columns` is their length, or a callable from a row's index to its length.
  template <class P, class Rows, class Columns>
  void jagged(const char* name, const P& table, const Rows& rows, const Columns& columns) {
    using Row = std::remove_const_t<typename detail::Pointer<P>::Pointee>;
    using Item = typename detail::Pointer<Row>::Pointee;
    static_assert(sizeof(Row) == sizeof(void*), "deepmap: the rows of m.jagged must be raw pointers or unique_ptrs.");
    static_assert(std::is_integral_v<Columns> || std::is_invocable_v<const Columns&, std::size_t>,
                  "deepmap: the last argument of m.jagged is a length, or a callable from a row to its length.");
    // The engine links the rows itself, so the constness of their items can only reach it as a role.
    Members members = std::is_const_v<Item> && role_ == Role::normal ? input_only() : *this;
    members.named(name, table, [&] {
      const auto& slot = detail::Pointer<P>::show_slot(element_, table);
      deepmap_type* const type = detail::type_of<std::remove_cv_t<Item>>(element_.device());
      element_.rows(&slot, {slot, detail::product_of(rows), type, 0}, columns);
    });
    length(name, rows);
    if constexpr (std::is_integral_v<Columns>) length(name, columns);
  }

  /// A raw pointer to one object, or null. A pointer to a base class leads to the whole of a registered class.
  template <class P> void pointer(const char* name, const P& pointer) {
    named(name, pointer, [&] { detail::show_pointer(element_, pointer); });
  }

  /// A vector or array of raw pointers, each as in `pointer`.
  template <class Range> void pointers(const char* name, const Range& range) { each<detail::Followed>(name, range); }

  /// A pointer to `count` raw pointers, each as in `pointer`.
  template <class P, class Count> void pointers(const char* name, const P& table, const Count& count) {
    each<detail::Followed>(name, table, count);
  }

  /// A raw pointer into data that something else maps. It is null on the device while that data is not there.
  template <class P> void view(const char* name, const P& pointer) {
    named(name, pointer, [&] { detail::show_view(element_, pointer, nullptr); });
  }

  /// A view that may point one past the end of `owner`: a container, or a pointer to the start of the array.
  template <class P, class Owner> void view(const char* name, const P& pointer, const Owner& owner) {
    named(name, pointer, [&] { detail::show_view(element_, pointer, detail::start_of(owner)); });
  }

  /// A vector or array of views, such as row pointers into one flat buffer.
  template <class Range> void views(const char* name, const Range& range) { each<detail::Viewing>(name, range); }

  /// A pointer to `count` views.
  template <class P, class Count> void views(const char* name, const P& table, const Count& count) {
    each<detail::Viewing>(name, table, count);
  }

  /// Makes a member travel with the link `name`, for a length that is computed from it: `m.array("u", s.u, s.n + 2)`.
  template <class T> void length(const char* name, const T& value) {
    static_assert(std::is_integral_v<T>, "deepmap: a length must be an integer.");
    element_.length(name, &value, sizeof(T));
  }

  /// The members of a base class, which is described, plain, or has no data.
  template <class Base, class Derived> void base(const Derived& object) {
    static_assert(std::is_base_of_v<Base, Derived> && !std::is_same_v<Base, Derived>,
                  "deepmap: in m.base<Base>(object), Base must be a base class of the object.");
    static_assert(std::is_polymorphic_v<Derived> || !detail::is_virtual_base<Base, Derived>,
                  "deepmap: a kernel finds a virtual base through the vtable. Give the class a virtual function, and "
                  "write DEEPMAP_VIRTUAL_CALLS for it.");
    using Part = const Base*; // No named cast reaches a private base.
    const Base& part = *Part(std::addressof(object));
    if constexpr (std::is_polymorphic_v<Base> && !detail::is_described<Base> && sizeof(Base) == sizeof(void*)) {
      detail::show_vtable_pointer(element_, &part, vtables_);
    } else if constexpr (detail::is_described<Base>) {
      element_.aligned(alignment_, std::addressof(part),
                       [&] { detail::show_class(element_, part, vtables_, role_, detail::size_as_base<Base>()); });
    } else if constexpr (!std::is_empty_v<Base> && detail::is_declared_plain<Base>) {
      constexpr std::size_t size = detail::size_as_base<Base>();
      unnamed(std::addressof(part), size, [&] { element_.data(std::addressof(part), size); });
    } else if constexpr (!std::is_empty_v<Base>) {
      unnamed(std::addressof(part), sizeof(Base),
              [&] { element_.aligned(alignment_, std::addressof(part), [&] { detail::show(element_, part); }); });
    }
  }

  /// A host-only member, of any type. It is zero on the device and never comes back.
  template <class T> void skip(const char* name, const T& value) {
    if constexpr (!std::is_empty_v<T>) named(name, value, [&] { element_.skip(std::addressof(value), sizeof(T)); });
  }

  /// Declares that all bytes of this object that are not otherwise shown are plain data. A download is refused if it
  /// would undo the host's change to a pointer among them, as in a forgotten vector.
  void rest_is_plain() {
    unnamed(object_, size_, [&] { element_.rest(object_, size_); });
  }

  /// For a member that goes to the device and never comes back: `m.input_only().member("mesh", s.mesh)`.
  [[nodiscard]] Members input_only() const { return with(Role::input); }

  /// For a member whose device storage only kernels use, so that its data moves neither way.
  [[nodiscard]] Members scratch() const { return with(Role::scratch); }

  /// For a member whose arrays, at any depth, must start at a multiple of `alignment` on the device, whatever they do
  /// on the host: `m.aligned(64).array("u", s.u, s.n)`. It is a power of two up to 32768.
  [[nodiscard]] Members aligned(std::size_t alignment) const {
    Members members = *this;
    members.alignment_ = alignment;
    return members;
  }

private:
  using Role = detail::Role;

  template <class T>
  friend void detail::show_class(detail::Element&, const T&, const detail::Vtables*, Role, std::size_t);

  Members(detail::Element& element, const void* object, std::size_t size, const detail::Vtables* vtables, Role role)
      : element_(element), object_(object), size_(size), vtables_(vtables), role_(role) {}

  Members with(Role role) const { return Members(element_, object_, size_, vtables_, role).aligned(alignment_); }

  template <class T, class Contents> void named(const char* name, const T& value, Contents contents) {
    const void* const at = &detail::field_at<char>(value);
    element_.field(name, role_, at, sizeof(T), [&] { element_.aligned(alignment_, at, contents); });
  }

  /// Only a named member can have a role.
  template <class Contents> void unnamed(const void* at, std::size_t bytes, Contents contents) {
    if (role_ == Role::normal) contents();
    else element_.field("rest", role_, at, bytes, contents);
  }

  template <class Item, class P, class... Extents>
  void link_to_array(const char* name, const P& pointer, const Extents&... extents) {
    named(name, pointer, [&] {
      const auto& slot = detail::Pointer<P>::show_slot(element_, pointer);
      detail::show_link<Item>(element_, &slot, detail::Form::pointer, slot, detail::product_of(extents...),
                              std::is_same_v<Item, typename detail::Pointer<P>::Pointee> ? detail::access_through<P>
                                                                                         : detail::access_to<Item>);
    });
    (length(name, extents), ...);
  }

  template <template <class> class Kind, class Range> void each(const char* name, const Range& range) {
    static_assert(detail::is_range_of_pointers<Range>,
                  "deepmap: this is not a vector or array of raw pointers. For a T**, write m.pointers(name, table, "
                  "count); for smart pointers, m.member(name, range).");
    using Shown = Kind<std::remove_const_t<typename detail::Layout<Range>::Item>>;
    named(name, range, [&] { detail::Layout<Range>::template show_as<Shown>(element_, range); });
  }

  template <template <class> class Kind, class P, class Count>
  void each(const char* name, const P& table, const Count& count) {
    using Item = std::remove_const_t<typename detail::Pointer<P>::Pointee>;
    static_assert(detail::is_raw_pointer<Item>, "deepmap: this is not a table of raw pointers. Write m.array(name, "
                                                "pointer, length).");
    link_to_array<Kind<Item>>(name, table, count);
  }

  detail::Element& element_;
  /// The object, base or member whose description is running.
  const void* object_;
  std::size_t size_;
  /// Those of the most derived object.
  const detail::Vtables* vtables_;
  Role role_;
  std::size_t alignment_ = 1;
};

namespace detail {

// The weak pointer in this base holds the address of a control block, which means nothing on the device.
template <class T> void skip_shared_from_this(Element& element, const std::enable_shared_from_this<T>* base) {
  element.skip(base, sizeof(*base));
}
inline void skip_shared_from_this(Element&, const void*) {}

template <class T, class = void> inline constexpr bool reaches_shared_from_this = false;
template <class T>
inline constexpr bool reaches_shared_from_this<T, decltype(void(std::declval<const T&>().weak_from_this()))> = true;

/// Runs the description of exactly T, on a whole object or on a base of one.
template <class T>
void show_class(Element& element, const T& object, const Vtables* vtables, Role role, std::size_t size) {
  const T* address = std::addressof(object);
  if constexpr (std::is_polymorphic_v<T>) show_vtable_pointer(element, address, vtables);
  if constexpr (reaches_shared_from_this<T>) skip_shared_from_this(element, address);
  Members members(element, address, size, vtables, role);
  call_description(members, object);
}

/// Everything but containers and smart pointers.
template <class T> struct Layout {
  static constexpr bool is_plain() {
    if constexpr (is_opaque<T>()) return true;
    else return !std::is_polymorphic_v<T> && Proof<Description<T>>::fills(sizeof(T));
  }

  static void show(Element& element, const T& value) {
    if constexpr (is_opaque<T>()) {
      if constexpr (!std::is_empty_v<T>) element.values<T>(&field_at<char>(value), sizeof(T));
    } else if constexpr (is_raw_pointer<T>) {
      static_assert(never<T>, "deepmap: a raw pointer does not say what it points to. Write m.array(name, pointer, "
                              "length), m.pointer, m.jagged or m.view; for a range of them, m.pointers or m.views.");
    } else if constexpr (!is_described<T>) {
      static_assert(never<T>, "deepmap: this class is neither described nor plain, and a base's description does not "
                              "count. Write DEEPMAP_MEMBERS(Class, members...) or deepmap_members(deepmap::Members&, "
                              "const Class&); DEEPMAP_PLAIN(Class) if it holds no pointer; or m.skip(name, member).");
    } else if constexpr (std::is_polymorphic_v<T>) {
      const Vtables vtables = vtables_of(element, value);
      show_class(element, value, &vtables, Role::normal);
      for_each_later_vtable_pointer(value, [&](const void* base) { show_vtable_pointer(element, base, &vtables); });
    } else {
      if constexpr (!std::is_standard_layout_v<T> && !std::is_trivially_copy_constructible_v<T>) {
        if (has_virtual_base<T>())
          element.fail(std::addressof(value), "a kernel finds its virtual base through the vtable. Give the class a "
                                              "virtual function, and write DEEPMAP_VIRTUAL_CALLS for it");
      }
      show_class(element, value, nullptr, Role::normal);
    }
  }
};

template <class P> struct Layout<Followed<P>> {
  static constexpr bool is_plain() { return false; }
  static void show(Element& element, const Followed<P>& item) { show_pointer(element, field_at<P>(item)); }
};

template <class P> struct Layout<Viewing<P>> {
  static constexpr bool is_plain() { return false; }
  static void show(Element& element, const Viewing<P>& item) { show_view(element, field_at<P>(item), nullptr); }
};

/// One member in the list of DEEPMAP_MEMBERS. `Declared` is its type as the class declares it.
template <class Declared> struct Field {
  static_assert(!std::is_reference_v<Declared>,
                "deepmap: a reference member cannot be mapped. Make it a pointer, and write m.pointer(name, member).");
  const char* name;
  const Declared& value;
};

template <class... Declared> Listed<Declared...> show_listed(Members& members, const Field<Declared>&... fields) {
  (members.member(fields.name, fields.value), ...);
  return {};
}

} // namespace detail
} // namespace deepmap

#endif
