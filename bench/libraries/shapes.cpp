// The shapes in C++: standard containers, or with BENCH_RAW classes that own raw pointers.
#include <deepmap.hpp>

#include <cstdio>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include "library.h"

#ifdef BENCH_RAW

template <class T> class Array {
public:
  explicit Array(std::size_t length = 0) : data(length ? new T[length]() : nullptr), length(length) {}
  Array(const Array&) = delete;
  Array& operator=(Array&& other) noexcept {
    std::swap(data, other.data);
    std::swap(length, other.length);
    return *this;
  }
  ~Array() { delete[] data; }

  T& operator[](std::size_t index) { return data[index]; }
  bool empty() const { return length == 0; }

  friend void deepmap_members(deepmap::Members& m, const Array& array) { m.array("data", array.data, array.length); }

private:
  T* data;
  std::size_t length;
};

template <class T> class Owner {
public:
  Owner() = default;
  Owner(const Owner&) = delete;
  ~Owner() { delete object; }

  void reset(T* other) { delete std::exchange(object, other); }
  T& operator*() { return *object; }

  friend void deepmap_members(deepmap::Members& m, const Owner& owner) { m.pointer("object", owner.object); }

private:
  T* object = nullptr;
};

#else

template <class T> using Array = std::vector<T>;
template <class T> using Owner = std::unique_ptr<T>;

#endif

using Row = Array<double>;

struct Table {
  Array<Row> rows;
};
DEEPMAP_MEMBERS(Table, rows);

struct Node {
  Row position, state, gradient;
};
DEEPMAP_MEMBERS(Node, position, state, gradient);

struct Mesh {
  Array<Owner<Node>> nodes;
};
DEEPMAP_MEMBERS(Mesh, nodes);

namespace {

// One of the two stays empty.
Table table;
Mesh mesh;

template <class Root, class Element> void perform(int call, Root& root, Element& element) {
  switch (call) {
    case BENCH_COPYIN: deepmap::copyin(root); break;
    case BENCH_UPDATE_DEVICE: deepmap::update_device(root); break;
    case BENCH_UPDATE_SELF: deepmap::update_self(root); break;
    case BENCH_COPYOUT: deepmap::copyout(root); break;
    case BENCH_DELETE: deepmap::release(root); break;
    case BENCH_LINKS: deepmap::update_device(root, deepmap::links); break;
    default: deepmap::update_device(element);
  }
}

}  // namespace

void* bench_build(int kind, std::size_t count, const std::size_t* lengths) {
  if (kind == BENCH_ROWS) {
    table.rows = Array<Row>(count);
    for (std::size_t i = 0; i < count; ++i) table.rows[i] = Row(lengths[i]);
    return &table;
  }
  mesh.nodes = Array<Owner<Node>>(count);
  for (std::size_t i = 0; i < count; ++i, lengths += 3) {
    mesh.nodes[i].reset(new Node{Row(lengths[0]), Row(lengths[1]), Row(lengths[2])});
  }
  return &mesh;
}

void bench_free() {
  table.rows = Array<Row>();
  mesh.nodes = Array<Owner<Node>>();
}

void bench_reallocate(std::size_t index, std::size_t length) {
  (mesh.nodes.empty() ? table.rows[index] : (*mesh.nodes[index]).position) = Row(length);
}

int bench_perform(int call, std::size_t index) try {
  mesh.nodes.empty() ? perform(call, table, table.rows[index]) : perform(call, mesh, *mesh.nodes[index]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

void* bench_deviceptr() {
  if (mesh.nodes.empty()) return deepmap::deviceptr(table);
  return deepmap::deviceptr(mesh);
}
