/* Runs each of FUNCTIONS on the same inputs and writes one hash for each. It needs no C library. */

typedef unsigned long long u64;
typedef u64 Function(u64 a, u64 b, u64 *memory);
extern Function FUNCTIONS;

u64 ext(u64 value) { return value * 5 + 77; }

#if defined(__aarch64__)
enum { WRITE = 64, EXIT = 93 };
#define CALL "svc 0"
#define REGISTER(aarch64, x86, powerpc, hexagon, systemz) __asm__(aarch64)
#elif defined(__x86_64__)
enum { WRITE = 1, EXIT = 60 };
#define CALL "syscall"
#define REGISTER(aarch64, x86, powerpc, hexagon, systemz) __asm__(x86)
#elif defined(__powerpc64__)
enum { WRITE = 4, EXIT = 1 };
#define CALL "sc"
#define REGISTER(aarch64, x86, powerpc, hexagon, systemz) __asm__(powerpc)
#elif defined(__hexagon__)
enum { WRITE = 64, EXIT = 93 };
#define CALL "trap0(#1)"
#define REGISTER(aarch64, x86, powerpc, hexagon, systemz) __asm__(hexagon)
#else
enum { WRITE = 4, EXIT = 1 };
#define CALL "svc 0"
#define REGISTER(aarch64, x86, powerpc, hexagon, systemz) __asm__(systemz)
#endif

__attribute__((noinline)) void system_call(long number, long first, long second, long third) {
  register long n REGISTER("x8", "rax", "r0", "r6", "r1") = number;
  register long a0 REGISTER("x0", "rdi", "r3", "r0", "r2") = first;
  register long a1 REGISTER("x1", "rsi", "r4", "r1", "r3") = second;
  register long a2 REGISTER("x2", "rdx", "r5", "r2", "r4") = third;
  __asm__ volatile(CALL : "+r"(n), "+r"(a0), "+r"(a1), "+r"(a2) : : "memory");
}

#if defined(__x86_64__)
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
  static Function *const functions[] = {FUNCTIONS};
  static const u64 inputs[] = {0, 1, 2, 3, 6, -1ull, -5ull, 1ull << 31, (1ull << 40) + 4, 0x9e3779b97f4a7c15};
  static u64 hashes[sizeof functions / sizeof *functions];
  static volatile u64 memory[9];
  enum { COUNT = sizeof inputs / sizeof *inputs };
  for (unsigned f = 0; f < sizeof hashes / sizeof *hashes; f++)
    for (unsigned pair = 0; pair < COUNT * COUNT; pair++) {
      for (unsigned i = 0; i < 8; i++) memory[i] = inputs[(pair + 3 * i) % COUNT];
      memory[8] = 3; /* how often loops run */
      hashes[f] = hashes[f] * 31 + functions[f](inputs[pair % COUNT], inputs[pair / COUNT], (u64 *)memory);
      for (unsigned i = 0; i < 8; i++) hashes[f] = hashes[f] * 31 + memory[i];
    }
  system_call(WRITE, 1, (long)hashes, sizeof hashes);
  system_call(EXIT, 0, 0, 0);
}
