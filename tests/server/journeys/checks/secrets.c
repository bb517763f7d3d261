/* A function named leak_... has a jump on its secret on every target, and one named clean_... has none. */
typedef unsigned u32; typedef unsigned long long u64; typedef unsigned char u8;
void g(void); void *memcpy(void *, const void *, __SIZE_TYPE__);
struct ctx { u32 key[8]; u32 n; u32 *p; };
u32 G;
static __attribute__((noinline)) void copy(u32 *t, const u32 *k, int n) { for (int i=0;i<n;i++) t[i]=k[i]^5; }
static __attribute__((noinline)) void test(u32 x) { if (x == 77) g(); }
// mirls: secret key
void leak_direct(int n, u32 key) { if (key & 4) g(); }
// mirls: secret key
u32 clean_direct(int n, u32 key) { if (n & 4) g(); return key * n; }
// mirls: secret *k
void leak_memory(const u32 *k, int n) { u32 t[16]; copy(t, k, n); if (t[3] == 9) g(); }
// mirls: secret *k
void clean_memory(const u32 *k, const u32 *pub, u32 *o, int n) { u32 t[16]; copy(o, k, n); copy(t, pub, n); if (t[3] == 9) g(); }
// mirls: secret key
void leak_callee(u32 key) { test(key + 1); g(); }
// mirls: secret key
u32 clean_callee(u32 key, u32 n) { test(n); return key; }
// mirls: secret s
void leak_stack(int a, int b, int c, int d, int e, int f, int h, int i, int j, u64 s) { if (s >> 40) g(); }
// mirls: secret s
u64 clean_stack(int a, int b, int c, int d, int e, int f, int h, int i, int j, u64 s) { if (j) g(); return s; }
// mirls: secret c->key
u32 clean_member(struct ctx *c) { if (c->n) g(); return c->key[2]; }
// mirls: secret c->key
void leak_member(struct ctx *c) { if (c->key[7]) g(); }
// mirls: secret *c->p
void leak_deep(struct ctx *c) { if (c->p[7]) g(); }
// mirls: secret *c->p
u32 clean_deep(struct ctx *c) { if (c->n) g(); return c->p[1]; }
// mirls: secret key
void clean_public(u32 key) { if (key == 3) g(); } // mirls: public
// mirls: secret bit
static inline void leak_inlined(u32 bit) { if (bit) g(); }
void user(u32 *p, int n) { for (int i = 0; i < n; i++) leak_inlined((p[i] >> 3) & 1); }
// mirls: secret bit
static inline u32 clean_inlined(u32 bit, int n) { if (n) g(); return bit + 3; }
u32 user2(u32 *p, int n) { return clean_inlined(p[2] ^ 5, n); }
static __attribute__((noinline)) void useG(void) { if (G == 5) g(); }
// mirls: secret key
void leak_global(u32 key) { G = key; useG(); g(); }
// mirls: secret s
void leak_struct(struct ctx s) { if (s.key[5]) g(); }
struct two { u32 a, b; };
// mirls: secret s
void leak_coerced(int n, struct two s) { if (s.b) g(); }
// mirls: secret *k
void leak_memcpy(const u8 *k, int n) { u32 t[40]; memcpy(t, k, n); if (t[1]) g(); }
// mirls: secret x
void leak_float(int n, double x) { if (x > 1.5) g(); }
// mirls: secret key
void leak_implicit(u32 key, volatile u32 *o) { if (key) *o = 1; if (*o) g(); }
// mirls: secret key
u32 clean_spill(u32 key, u32 n) { __asm__ volatile("":::"memory"); for (u32 i = 0; i < n; i++) { g(); key = key * 3 + 1; } return key; }
// mirls: secret b
void leak_bool(int n, _Bool b) { if (b) g(); }
// mirls: secret key
void leak_switch(u32 key, volatile int *o) { switch (key & 7) { case 0: *o=1; case 1: *o=5; case 2: *o=8; case 3: *o=9; case 4: *o = 11; case 5: *o=3; case 6: g(); case 7: *o=4; } }
struct sponge { u64 lanes[25]; u32 at; };
static __attribute__((noinline)) void mix(u64 *s, u64 k, int n) { for (int i = 0; i < n; i++) s[i] ^= k; }
// mirls: secret key
void clean_other_type(struct sponge *s, u64 key, int n) { mix(s->lanes, key, n); if (s->at) g(); }
// mirls: secret key
void clean_stored_later(u32 *p, u32 key, int n) { if (p[0]) g(); p[n] = key; }
// mirls: secret key
void leak_next_round(volatile u32 *p, u32 key, int n) { for (int i = 0; i < n; i++) { if (p[0]) g(); p[i] = key; } }
void hash(u32 *, const u32 *);
// mirls: secret *out
void clean_const(u32 *out, const u32 *in) { hash(out, in); if (in[0]) g(); }
// mirls: secret *in
void leak_unseen(u32 *out, const u32 *in) { hash(out, in); if (out[0]) g(); }
static __attribute__((noinline)) u32 walk(u32 n, u32 x) { if (!n) return x; u32 r = walk(n - 1, x); g(); return r; }
// mirls: secret key
void leak_recursive(u32 n, u32 key) { if (walk(n, key) == 9) g(); }
static __attribute__((noinline)) void keep(struct ctx *c, u32 *p) { c->p = p; }
// mirls: secret *k
void leak_stored_pointer(u32 *k) { struct ctx c; keep(&c, k); if (c.p[1]) g(); }
// mirls: secret *k
u32 clean_pair(const u32 *n, u32 *k) { if (k == n) g(); return k[0] + k[1]; }
// mirls: secret s->a
u32 clean_loaded_together(struct two *s) { u32 a = s->a; if (s->b > 4) { g(); return 1; } return a * 3; }
u32 hashed(u32 *, u32);
// mirls: secret key
void clean_stack_pointer(u32 key) { u32 t[900]; hashed(t, key); for (u32 *p = t; p != t + 900; p += 9) hashed(p, 1); }
u32 First, Second; static u32 *const Table[2] = {&First, &Second};
// mirls: secret key
void leak_initialiser(u32 key, int i) { *Table[i] = key; if (Second) g(); }
u32 *scratch(void);
// mirls: secret key
void leak_same_buffer(u32 key) { *scratch() = key; if (*scratch()) g(); }
struct rows { u32 n; u32 *row[4]; };
// mirls: secret key
void leak_any_row(struct rows *r, int i, u32 key) { *r->row[i] = key; if (*r->row[2]) g(); }
// mirls: secret *r
void leak_behind_a_copy(struct rows r) { if (*r.row[2]) g(); }
__attribute__((noinline)) __UINTPTR_TYPE__ advance(__UINTPTR_TYPE__ address) { return address + 8; }
// mirls: secret *k
void leak_address_as_number(u32 *k) { if (*(u32 *)advance((__UINTPTR_TYPE__)k)) g(); }
u32 Real = 1; extern u32 Alias __attribute__((weak, alias("Real")));
// mirls: secret key
void leak_alias(u32 key) { Alias = key; g(); if (Real) g(); }
// mirls: secret *s
void leak_before_the_pointer(const u8 *s) { if (s[-1]) g(); }
// mirls: secret *s
static inline void leak_before_inlined(const u8 *s) { if (s[-1]) g(); }
void past(const u8 *p) { leak_before_inlined(p + 4); }
struct outer { u32 pad[4]; struct two inner; };
// mirls: secret s->b
static inline void leak_nested_member(struct two *s) { if (s->b) g(); }
void nested(struct outer *o) { leak_nested_member(&o->inner); }
static u32 Last;
// mirls: secret key
void leak_next_call(u32 key) { if (Last) g(); Last = key; }
// mirls: secret key
void leak_next_call_with_context(struct ctx *c, int i, u32 key) { if (c->key[2]) g(); c->key[i] = key; }
static u32 Kept;
// mirls: secret key
void leak_to_a_getter(u32 key) { Kept = key; }
__attribute__((noinline)) u32 kept(void) { return Kept; }
void asks(void) { if (kept() == 3) g(); }
u32 *Heap; void *malloc(__SIZE_TYPE__);
// mirls: secret key
void leak_to_the_heap(u32 key) { u32 *p = malloc(8); *p = key; Heap = p; }
void looks(void) { if (*Heap) g(); }
u32 Count, Sum;
// mirls: secret key
void clean_counted(u32 key) { if (Count++) g(); Sum += key; }
static u32 Deep;
static __attribute__((noinline)) void swap(u32 n, u32 a, u32 b) { if (n) { swap(n - 1, b, a); g(); } else Deep = a; }
// mirls: secret key
void leak_stored_in_a_cycle(u32 n, u32 key) { swap(n, 0, key); if (Deep) g(); }
__attribute__((noinline)) void put(float *p, float x) { *p = x; }
__attribute__((noinline)) u32 get(u32 *p) { return *p; }
// mirls: secret x
void leak_punned(float x) { float f; put(&f, x); if (get((u32 *)&f)) g(); }
static __attribute__((noinline)) void bytes(volatile u8 *to, const u8 *from, int n) { while (n--) *to++ = *from++; }
// mirls: secret *k
void leak_pointer_copied_by_bytes(u32 *k) { u32 *p; bytes((u8 *)&p, (u8 *)&k, sizeof k); if (*p) g(); }
// mirls: secret n
void leak_variable_length(u32 n) { volatile u8 a[n]; for (volatile u8 *p = a; p < a + sizeof a; p++) *p = 0; }
