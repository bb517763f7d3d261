/* An indexed store stays in its array. A function named leak_... jumps on its secret, and clean_... does not. */
typedef unsigned u32; typedef unsigned char u8; typedef unsigned long long u64; typedef __SIZE_TYPE__ sz;
void g(void), ext(void *, u32);
struct hash { u8 block[64]; sz count; u32 a, b; u32 words[8]; u32 last; };
static void copy(void *to, const void *from, sz n) { for (sz i = 0; i < n; i++) ((u8 *)to)[i] = ((const u8 *)from)[i] ^ 1; }
__attribute__((noinline)) void far(u8 *to, const u8 *from, sz n) { while (n--) *to++ = *from++ ^ 1; }
// mirls: secret *in
void clean_update(struct hash *h, const u8 *in, sz n) { for (sz i = 0; i < n; i++) { h->block[h->count++] = in[i]; if (h->count == 64) { g(); h->count = 0; } } }
// mirls: secret *in
void clean_helper(struct hash *h, const u8 *in, sz n) { copy(h->block + h->count, in, n); far((u8 *)h->words, in, n); if (h->count || h->last) g(); }
// mirls: secret *in
void clean_on_the_stack(const u8 *in, sz n) { struct hash h; h.count = 0; clean_update(&h, in, n); if (h.count) g(); }
// mirls: secret *in
void leak_element(struct hash *h, const u8 *in, sz n) { copy(h->words, in, n); if (h->words[7]) g(); }
// mirls: secret *in
void leak_whole(struct hash *h, const u8 *in, sz n) { h->block[n] = 0; copy(h, in, n); if (h->count) g(); }
// mirls: secret *in
void leak_whole_far(struct hash *h, const u8 *in, sz n) { h->block[n] = 0; far((u8 *)h, in, n); if (h->count) g(); }
// mirls: secret s
void leak_unseen(struct hash *h, u32 s, sz n) { h->block[n] = 0; ext(h, s); if (h->count) g(); }
// mirls: secret s
void leak_merged(struct hash *h, u32 s, sz n) { h->block[n] = 0; if (n & 1) h->a = s; else h->b = s; g(); if (h->b) g(); }
#define EITHER(c) if (c) h->a = s; else h->b = s
// mirls: secret s
void leak_macro(struct hash *h, u32 s, sz n) { h->block[n] = 0; EITHER(n & 2); g(); if (h->b) g(); }
// mirls: secret s
void leak_chosen(struct hash *h, u32 s, sz n) { h->block[n] = 0; *(n & 4 ? &h->a : &h->b) = s; g(); if (h->b) g(); }
static void set(u32 *p, u32 s) { *p = s; }
// mirls: secret s
void leak_setter(struct hash *h, u32 s, sz n) { h->block[n] = 0; if (n & 8) set(&h->a, s); else set(&h->b, s); g(); if (h->b) g(); }
// mirls: secret s
void leak_chosen_setter(struct hash *h, u32 s, sz n) { h->block[n] = 0; set(n & 4 ? &h->a : &h->b, s); g(); if (h->b) g(); }
__attribute__((noinline)) void either(struct hash *h, u32 s, sz n) { EITHER(n & 16); }
// mirls: secret s
void leak_merged_in_a_callee(struct hash *h, u32 s, sz n) { h->block[n] = 0; either(h, s, n); if (h->b) g(); }
static struct hash *owner(u32 *words) { return (struct hash *)((u8 *)words - __builtin_offsetof(struct hash, words)); }
// mirls: secret *in
void leak_container(struct hash *h, const u8 *in, sz n) { copy(owner(h->words), in, n); if (h->count) g(); }
// mirls: secret *in
void leak_container_far(struct hash *h, const u8 *in, sz n) { h->block[n] = 0; far((u8 *)h->words - 16, in, n); if (h->count) g(); }
__attribute__((noinline)) void back(u32 *words, const u8 *in, sz n) { copy(owner(words), in, n); }
// mirls: secret *in
void leak_container_callee(struct hash *h, const u8 *in, sz n) { back(h->words, in, n); if (h->count) g(); }
__attribute__((noinline)) void setfar(u32 *p, u32 s) { *p = s; }
// mirls: secret s
void leak_chosen_far(struct hash *h, u32 s, sz n) { h->block[n] = 0; if (n & 8) setfar(&h->a, s); else setfar(&h->b, s); g(); if (h->b) g(); }
// mirls: secret *in
void leak_local(const u8 *in, sz n) { struct hash h; h.block[n] = in[0]; copy(&h, in, n); if (h.count) g(); }
__attribute__((noinline)) void fill(struct hash *h, const u8 *in, sz n) { copy(h, in, n); }
// mirls: secret *in
void leak_copied(const u8 *in, sz n) { struct hash t, h; fill(&t, in, n); h = t; h.block[n] = in[0]; if (h.count) g(); }
