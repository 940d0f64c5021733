// The element that is being described, and the only caller of the deepmap_show_ functions.
#ifndef DEEPMAP_ELEMENT_HPP
#define DEEPMAP_ELEMENT_HPP

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <string>

#include "../deepmap.h"
#include "padding.hpp"

namespace deepmap::detail {

enum class Role { normal = DEEPMAP_NORMAL, input = DEEPMAP_INPUT, scratch = DEEPMAP_SCRATCH };
enum class Form { pointer = DEEPMAP_FORM_POINTER, slice = DEEPMAP_FORM_SLICE, vector = DEEPMAP_FORM_VECTOR };
enum class Access {
  writable = DEEPMAP_TARGET_WRITABLE,
  constant = DEEPMAP_TARGET_CONST,
  owned_writable = DEEPMAP_TARGET_WRITABLE | DEEPMAP_TARGET_OWNED,
  owned_constant = DEEPMAP_TARGET_CONST | DEEPMAP_TARGET_OWNED,
  owned_as_holder = DEEPMAP_TARGET_CONTAINED | DEEPMAP_TARGET_OWNED,
  from_own_allocator = owned_as_holder | DEEPMAP_TARGET_OWN_ALLOCATOR
};

/// Why a description runs.
enum class Purpose { walk = DEEPMAP_TO_WALK, names = DEEPMAP_TO_NAME, compare = DEEPMAP_TO_COMPARE };

/// Tells apart the devices that need different vtable pointers: one for all emulated devices, and one for each GPU.
using DeviceIndex = std::size_t;
inline constexpr DeviceIndex emulated_device = 0;
inline constexpr DeviceIndex device_count = 1 + 64;
inline int ordinal_of(DeviceIndex gpu) { return static_cast<int>(gpu - 1); }

template <class T>
inline constexpr int kind_of_number = std::is_floating_point_v<T>                ? DEEPMAP_REAL
                                      : std::is_signed_v<T> || std::is_enum_v<T> ? DEEPMAP_SIGNED
                                      : std::is_unsigned_v<T>                    ? DEEPMAP_UNSIGNED
                                                                                 : DEEPMAP_UNTYPED;
template <class T>
inline constexpr int kind_of_number<std::complex<T>> = std::is_floating_point_v<T> ? DEEPMAP_COMPLEX : DEEPMAP_UNTYPED;

/// Where a link leads.
struct Target {
  const void* address;
  std::ptrdiff_t count;
  deepmap_type* type;
  std::size_t displacement;
};

inline std::uintptr_t bits_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }
inline std::size_t distance(const void* from, const void* to) { return bits_of(to) - bits_of(from); }

/// Joins members that lie side by side into one run, and shows that as data once; links inside it still win. With the
/// description inlined, the offsets are constants and the compiler does the joining.
class Element {
public:
  Element(deepmap_visitor* visitor, Purpose purpose, const void* start, std::size_t size, const Padding& padding,
          DeviceIndex device)
      : visitor_(visitor), start_(static_cast<const char*>(start)), size_(size), padding_(padding), device_(device),
        wants_names_(purpose == Purpose::names), only_compares_(purpose == Purpose::compare),
        joins_(purpose == Purpose::walk) {}

  DeviceIndex device() const { return device_; }
  bool wants_names() const { return wants_names_; }

  /// A named member, which `contents` shows.
  template <class Contents>
  void field(const char* name, Role role, const void* at, std::size_t bytes, Contents contents) {
    if (!wants_names_ && role == Role::normal) return contents();
    // A run that was shown inside the member would take on its role.
    const bool joined = joins_;
    joins_ = false;
    deepmap_show_enter(visitor_, name, static_cast<int>(role), at, bytes);
    contents();
    deepmap_show_leave(visitor_);
    joins_ = joined;
    if (!joins_) return;
    const std::size_t offset = distance(start_, at);
    padding_.for_each_in({offset, offset + bytes + 1}, [this](ByteRange run) { show_data(run); });
  }

  /// Asks for an alignment of the arrays that `contents` reaches. Every array has the alignment 1.
  template <class Contents> void aligned(std::size_t alignment, const void* at, Contents contents) {
    const bool asks = alignment != 1 && !only_compares_;
    if (asks) deepmap_show_enter_aligned(visitor_, alignment, at, 0);
    contents();
    if (asks) deepmap_show_leave(visitor_);
  }

  /// An element of an inline array.
  template <class Contents> void item(std::size_t index, const void* at, std::size_t bytes, Contents contents) {
    if (wants_names_) deepmap_show_enter_index(visitor_, static_cast<std::ptrdiff_t>(index), at, bytes);
    contents();
    if (wants_names_) deepmap_show_leave(visitor_);
  }

  void array_of(std::size_t stride) {
    if (wants_names_) deepmap_show_stride(visitor_, stride);
  }

  void data(const void* at, std::size_t bytes) {
    if (only_compares_) return;
    if (!joins_) return deepmap_show_data(visitor_, nullptr, DEEPMAP_NORMAL, at, bytes);
    join(at, bytes);
    run_has_data_ = true;
  }

  /// Data that is made of `T`s. If those are numbers, findings can print them.
  template <class T> void values(const void* at, std::size_t bytes) {
    if (!wants_names_) return data(at, bytes);
    deepmap_show_numbers(visitor_, nullptr, DEEPMAP_NORMAL, at, bytes, kind_of_number<T>, sizeof(T));
  }

  /// All of an object that is not otherwise shown. A base's size counts its virtual bases, and may pass the element.
  void rest(const void* at, std::size_t bytes) {
    if (only_compares_) return;
    bytes = std::min(bytes, size_ - distance(start_, at));
    data(at, bytes);
    deepmap_show_rest(visitor_, at, bytes);
  }

  void skip(const void* at, std::size_t bytes) {
    if (only_compares_) return;
    deepmap_show_skip(visitor_, nullptr, at, bytes);
    join(at, bytes);
  }

  void link(const void* slot, Form form, const Target& target, Access access) {
    if (only_compares_ && target.displacement == 0) {
      // A type's record is never freed, so its address stands for it.
      const unsigned manner = static_cast<unsigned>(form) << 3 | (static_cast<unsigned>(access) & 7);
      return deepmap_show_fingerprint(visitor_, slot, bits_of(target.address), static_cast<std::size_t>(target.count),
                                      bits_of(target.type) << 5 | manner);
    }
    const deepmap_link link = link_to(slot, form, target, access);
    deepmap_show_link(visitor_, nullptr, DEEPMAP_NORMAL, &link);
    join(slot, sizeof(void*) * (form == Form::vector ? 3 : form == Form::slice ? 2 : 1));
  }

  /// A table of rows. `lengths` is the length of each, or a callable that gives one row's.
  template <class Lengths> void rows(const void* slot, const Target& table, const Lengths& lengths) {
    const deepmap_link link = link_to(slot, Form::pointer, table, Access::writable);
    if constexpr (std::is_integral_v<Lengths>) {
      deepmap_show_rows(visitor_, nullptr, DEEPMAP_NORMAL, &link, static_cast<std::ptrdiff_t>(lengths), nullptr,
                        nullptr);
    } else {
      const RowLengths<Lengths> context{lengths, nullptr};
      deepmap_show_rows(visitor_, nullptr, DEEPMAP_NORMAL, &link, 0, &RowLengths<Lengths>::of, &context);
      if (context.exception) std::rethrow_exception(context.exception);
    }
    join(slot, sizeof(void*));
  }

  /// A length of the link `name`. One that is not a member, such as a temporary, needs no care.
  void length(const char* name, const void* at, std::size_t bytes) {
    if (distance(start_, at) >= size_) return;
    if (only_compares_ && bytes <= sizeof(std::size_t)) {
      std::size_t value = 0;
      std::memcpy(&value, at, bytes);
      return deepmap_show_fingerprint(visitor_, at, value, bytes, 0);
    }
    deepmap_show_length(visitor_, name, at, bytes);
    join(at, bytes);
  }

  void view(const void* slot, const void* owner) {
    deepmap_show_view(visitor_, nullptr, slot, owner);
    join(slot, sizeof(void*));
  }

  void constant(const void* at, std::uint64_t value) {
    deepmap_show_constant(visitor_, nullptr, at, value);
    join(at, sizeof(value));
  }

  void variant(const bool& tag, const void* extent, std::size_t bytes) {
    deepmap_show_variant(visitor_, nullptr, &tag, sizeof(tag), extent, bytes);
    join(&tag, sizeof(tag));
  }

  void fail(const void* at, const std::string& reason) { deepmap_show_failure(visitor_, at, reason.c_str()); }

  /// Refuses a container that is not laid out as access.hpp assumes.
  void expect_layout(const void* container, bool is_as_assumed) {
    if (is_as_assumed) return;
    deepmap_show_failure(visitor_, container,
                         "its standard library has a layout that deepmap does not know. Use "
                         "libstdc++ or libc++, or raw pointers");
  }

  /// Shows the run, with the padding that follows it.
  void finish() {
    if (!joins_) return;
    take_padding();
    show_run();
  }

private:
  // An exception may not unwind through the engine, so it waits here until the engine has returned.
  template <class Callable> struct RowLengths {
    const Callable& callable;
    mutable std::exception_ptr exception;

    static std::ptrdiff_t of(const void* context, std::ptrdiff_t row) noexcept {
      const auto& self = *static_cast<const RowLengths*>(context);
      try {
        if (!self.exception) return static_cast<std::ptrdiff_t>(self.callable(static_cast<std::size_t>(row)));
      } catch (...) {
        self.exception = std::current_exception();
      }
      return 0;
    }
  };

  static deepmap_link link_to(const void* slot, Form form, const Target& target, Access access) {
    deepmap_link link{};
    link.field = slot;
    link.target = target.address;
    link.count = target.count;
    link.type = target.type;
    link.displacement = static_cast<std::ptrdiff_t>(target.displacement);
    link.form = static_cast<int>(form);
    link.access = static_cast<int>(access);
    return link;
  }

  void join(const void* at, std::size_t bytes) {
    if (!joins_) return;
    const std::size_t offset = distance(start_, at);
    if (offset < run_.begin || offset > run_.end) {
      take_padding();
      if (offset != run_.end) {
        show_run();
        run_ = {offset, offset};
      }
    }
    run_.end = std::max(run_.end, offset + bytes);
  }

  void take_padding() {
    const std::size_t end = run_.end < size_ ? padding_.past(run_.end) : run_.end;
    run_has_data_ |= end != run_.end;
    run_.end = end;
  }

  void show_run() {
    if (run_has_data_) show_data(run_);
    run_has_data_ = false;
  }

  void show_data(ByteRange range) {
    // A mistaken description may show a member outside the element, which the engine then reports.
    const auto address = reinterpret_cast<std::uintptr_t>(start_) + range.begin;
    deepmap_show_data(visitor_, nullptr, DEEPMAP_NORMAL, reinterpret_cast<const void*>(address),
                      range.end - range.begin);
  }

  deepmap_visitor* const visitor_;
  const char* const start_;
  const std::size_t size_;
  const Padding& padding_;
  const DeviceIndex device_;
  const bool wants_names_, only_compares_;
  bool joins_;
  ByteRange run_{0, 0};
  bool run_has_data_ = false;
};

} // namespace deepmap::detail

#endif
