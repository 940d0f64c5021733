// The managed allocator. It has a program of its own, and uses less than a megabyte.
#include <vector>

#include "check.hpp"

using deepmap::elements;

namespace managed {

template <class T> using Vector = std::vector<T, deepmap::ManagedAllocator<T>>;

struct Mixed {
  Vector<Vector<double>> shared{Vector<double>(10'000, 1), Vector<double>()};
  std::vector<double> mirrored{2};
};
DEEPMAP_MEMBERS(Mixed, shared, mirrored);

TEST(managed_elements_are_shared_and_the_rest_is_mirrored) {
  Mixed host;
  const std::size_t sent = deepmap::statistics().bytes_up;
  Mixed* mixed = deepmap::copyin(host);
  CHECK(deepmap::statistics().bytes_up - sent < 1000);
  CHECK(deepmap::deviceptr(host.shared[0].data()) == host.shared[0].data());
  CHECK(deepmap::deviceptr(host.mirrored.data()) != host.mirrored.data());
  const auto add = KERNEL(int i) { elements(elements(mixed->shared)[0])[i] += elements(mixed->mirrored)[0]; };
  parallel_for(10'000, add);
  deepmap::update_self(host);
  host.shared[0].resize(20'000, 3);
  deepmap::update_device(host);
  parallel_for(20'000, add);
  deepmap::copyout(host);
  for (const double value : host.shared[0]) CHECK(value == 5);
}

struct alignas(256) Wide {
  char byte;
};

TEST(the_allocator_aligns_frees_and_refuses_too_much) {
  const std::size_t before = deepmap::statistics().managed_bytes;
  {
    const Vector<char> first(1);
    const Vector<Wide> wide(3);
    CHECK(reinterpret_cast<std::uintptr_t>(wide.data()) % 256 == 0 && deepmap::statistics().managed_bytes > before);
  }
  CHECK(deepmap::statistics().managed_bytes == before);
  CHECK_ERROR(Vector<char>().reserve(std::size_t{1} << 50), OUT_OF_MEMORY, "managed");
}

#if defined(__CUDACC__)
// It comes last, since it leaves the device useless.
TEST(destructors_survive_a_reset) {
  if (deepmap::current_device().kind != deepmap::DeviceKind::cuda) return;
  std::vector<double> values(3);
  const Vector<double> shared(3);
  const deepmap::Queue own, wrapped(cudaStreamLegacy);
  const auto region = deepmap::region<deepmap::Clause::copyin>(values);
  check_cuda(cudaSetDevice(deepmap::current_device().number));
  check_cuda(cudaDeviceReset());
  CHECK_ERROR(deepmap::update_self(values), DEVICE, "context was reset");
}
#endif

} // namespace managed
