// Arrays keep the alignment that their allocator gave them, and get the one that their description asks for.
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "check.hpp"

namespace {

template <class T> bool is_aligned_on_device(const T& value, std::size_t alignment) {
  const auto address = reinterpret_cast<std::uintptr_t>(deepmap::deviceptr(value));
  return address != 0 && address % alignment == 0;
}

template <class T> struct PageAllocator {
  using value_type = T;
  PageAllocator() = default;
  template <class U> PageAllocator(const PageAllocator<U>&) {}
  T* allocate(std::size_t count) {
    return static_cast<T*>(std::aligned_alloc(4096, (count * sizeof(T) + 4095) / 4096 * 4096));
  }
  void deallocate(T* memory, std::size_t) { std::free(memory); }
  bool operator==(const PageAllocator&) const { return true; }
  bool operator!=(const PageAllocator&) const { return false; }
};

struct Layers {
  std::vector<std::vector<float>> layers = std::vector<std::vector<float>>(4, std::vector<float>(3));
};
DEEPMAP_MEMBERS(Layers, layers);

struct Fields : Layers {
  std::vector<double> u{1, 2, 3}, weights{4};
  std::size_t alignment = 128;
};
void deepmap_members(deepmap::Members& m, const Fields& s) {
  m.aligned(64).base<Layers>(s);
  m.aligned(s.alignment).member("u", s.u);
  m.aligned(512).input_only().member("weights", s.weights);
  m.member("alignment", s.alignment);
}

#if defined(__CUDACC__)
using Pair = double2;
#else
struct alignas(16) Pair {
  double x, y;
};
#endif

TEST(a_kernel_loads_pairs_from_rows_of_odd_lengths) {
  std::vector<std::vector<double>> rows;
  for (std::size_t row = 0; row < 32; ++row) rows.emplace_back(3 + 2 * row, 1.0 + static_cast<double>(row));
  deepmap::copyin(rows);
  for (const auto& row : rows) CHECK(is_aligned_on_device(row[0], 16));
  const auto* on_device = deepmap::deviceptr(rows);
  parallel_for(32, KERNEL(int row) {
    const double* values = deepmap::elements(deepmap::elements(*on_device)[row]).data();
    const Pair pair = *reinterpret_cast<const Pair*>(values);
    const_cast<double*>(values)[2] = pair.x + pair.y;
  });
  deepmap::copyout(rows);
  for (const auto& row : rows) CHECK(row[2] == 2 * row[0]);
}

TEST(a_vector_keeps_the_alignment_of_its_allocator) {
  using Row = std::vector<float, PageAllocator<float>>;
  std::vector<Row> rows(3, Row(3));
  deepmap::copyin(rows);
  for (int pass = 0; pass < 3; ++pass) deepmap::update_device(rows);
  rows[1].resize(5);
  deepmap::update_device(rows);
  for (const Row& row : rows) CHECK(is_aligned_on_device(row[0], 4096));
  deepmap::release(rows);
}

TEST(a_description_asks_for_alignment) {
  Fields fields;
  deepmap::copyin(fields);
  for (int pass = 0; pass < 3; ++pass) deepmap::update_device(fields);
  fields.layers[2].resize(9);
  deepmap::update_device(fields);
  CHECK(is_aligned_on_device(fields.u[0], 128) && is_aligned_on_device(fields.weights[0], 512));
  for (const auto& layer : fields.layers) CHECK(is_aligned_on_device(layer[0], 64));
  fields.weights[0] = 5;
  deepmap::copyout(fields);
  CHECK(fields.weights[0] == 5 && fields.u[2] == 3);
}

TEST(a_bad_alignment_is_refused) {
  Fields fields;
  fields.alignment = 0;
  CHECK_ERROR(deepmap::copyin(fields), DESCRIPTION, "Fields.u cannot be mapped", "alignment of 0", "power of two");
}

TEST(managed_memory_must_have_the_alignment_that_is_asked) {
  struct Window {
    double* values;
    static void describe(deepmap_visitor* m, const void* element, void*) {
      const auto* s = static_cast<const Window*>(element);
      DEEPMAP_ALIGNED(m, s, values, 16, DEEPMAP_COUNTED(m, s, values, 2, &deepmap_double));
    }
  };
  static deepmap_type type = DEEPMAP_TYPE(Window, Window::describe);
  std::vector<double, deepmap::ManagedAllocator<double>> managed(4);
  Window window{managed.data() + 1};
  const deepmap_call quiet{"window", __FILE__, __LINE__, DEEPMAP_QUIET, DEEPMAP_SYNC};
  const deepmap_root root{&window, 1, &type, DEEPMAP_NORMAL};
  CHECK(deepmap_call_enter(&quiet, &root, DEEPMAP_COPYIN, nullptr) == DEEPMAP_ERROR_DESCRIPTION);
  CHECK(std::string(deepmap_last_error()).find("used in place") != std::string::npos);
}

} // namespace
