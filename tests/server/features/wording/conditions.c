long pick(const long keys[4], long secret, long other) {
  long last = keys[3];
  return secret > other ? last : other; // mirls: branchless
}

int larger(int a, int b) {
  return a > b ? a + 3 : b;
}

void clamp(int *p, int limit) {
  if (*p > limit) *p = limit;
}

long search(const int *keys, long size, int key) {
  long low = 0;
  while (size > 1) {
    size /= 2;
    low = keys[low + size] <= key ? low + size : low;
  }
  return low;
}
