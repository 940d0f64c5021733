// The device's side of digest.rs, for NVRTC, or for a host compiler on the emulated device. A shape adds its `visit`.

using Word = unsigned long long;

// EACH shares a loop among all threads. GROUPS shares one among the thread blocks, and LANES one within a block.
#ifdef __CUDACC_RTC__
#define DEVICE __device__
#define KERNEL __global__
#define EACH(i, n) for (Word i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)
#define GROUPS(i, n) for (Word i = blockIdx.x; i < (n); i += gridDim.x)
#define LANES(i, n) for (Word i = threadIdx.x; i < (n); i += blockDim.x)
#else
#define DEVICE
#define KERNEL
#define EACH(i, n) for (Word i = 0; i < (n); ++i)
#define GROUPS EACH
#define LANES EACH
inline void atomicAdd(Word* sum, Word term) { *sum += term; }
#endif

DEVICE inline Word bits(const double& value) { return *reinterpret_cast<const Word*>(&value); }

struct Tally {
  Word step, before, after;

  DEVICE void value(Word element, Word position, double& value) {
    const Word old = bits(value), changed = old + weight(element, position) * step;
    *reinterpret_cast<Word*>(&value) = changed;
    exchange(element, position, old, changed);
  }
  template <class Values> DEVICE void values(Word element, Word first, Values& values) {
    for (Word i = 0; i < values.size(); ++i) value(element, first + i, values[i]);
  }
  DEVICE void input(Word element, Word position, Word bits) { exchange(element, position, bits, bits); }
  DEVICE void flag(Word element, Word position, bool& flag) {
    const bool old = flag;
    flag = old != (step != 0);
    exchange(element, position, old, flag);
  }

  DEVICE static Word weight(Word element, Word position) {
    return (element * 0x9e3779b97f4a7c15 + position * 0xc2b2ae3d27d4eb4f) | 1;
  }
  DEVICE void exchange(Word element, Word position, Word old, Word changed) {
    before += old * weight(element, position);
    after += changed * weight(element, position);
  }
};

struct Root;
DEVICE void visit(Root* root, Tally& tally);

extern "C" KERNEL void pass(Root* root, Word step, Word* digests) {
  Tally tally{step, 0, 0};
  visit(root, tally);
  if (tally.before) atomicAdd(digests, tally.before);
  if (tally.after) atomicAdd(digests + 1, tally.after);
}
