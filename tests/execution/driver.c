/* Runs each of FUNCTIONS on the same inputs and writes one hash for each run. It needs no C library. */

typedef long Function(long a, long b, long *memory, long fuel, long (*ext)(long));
extern Function FUNCTIONS;

long ext(long value) { return value * 5 + 77; }

#if defined(__hexagon__)
enum { WRITE = 64, EXIT = 93 };
#define SYSTEM_CALL "trap0(#1)"
#define NUMBER "r6"
#define ARGUMENT(n, hexagon, powerpc, systemz) register long a##n __asm__(hexagon)
#elif defined(__powerpc64__)
enum { WRITE = 4, EXIT = 1 };
#define SYSTEM_CALL "sc"
#define NUMBER "r0"
#define ARGUMENT(n, hexagon, powerpc, systemz) register long a##n __asm__(powerpc)
#else
enum { WRITE = 4, EXIT = 1 };
#define SYSTEM_CALL "svc 0"
#define NUMBER "r1"
#define ARGUMENT(n, hexagon, powerpc, systemz) register long a##n __asm__(systemz)
#endif

__attribute__((noinline)) static void system_call(long number, long first, long second, long third) {
  register long n __asm__(NUMBER) = number;
  ARGUMENT(0, "r0", "r3", "r2") = first;
  ARGUMENT(1, "r1", "r4", "r3") = second;
  ARGUMENT(2, "r2", "r5", "r4") = third;
  __asm__ volatile(SYSTEM_CALL : "+r"(n), "+r"(a0), "+r"(a1), "+r"(a2) : : "memory");
}

void _start(void) {
  static Function *const functions[] = {FUNCTIONS};
  for (unsigned f = 0; f < sizeof functions / sizeof *functions; f++)
    for (long input = 0; input < INPUTS; input++) {
      long memory[8];
      for (int i = 0; i < 8; i++) ((volatile long *)memory)[i] = (input + i) & 3;
      unsigned hash = functions[f]((input & 3), (input >> 2) - 1, memory, 3, ext);
      for (int i = 0; i < 8; i++) hash = hash * 31 + memory[i];
      system_call(WRITE, 1, (long)&hash, sizeof hash);
    }
  system_call(EXIT, 0, 0, 0);
}
