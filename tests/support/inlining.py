"""C in which each function is inlined into the next, and has one condition."""


def nested_calls(depth):
    head = "static inline __attribute__((always_inline)) int"
    calls = (
        f"{head} f{i}(int a, int b) {{ return f{i - 1}(a < b ? a ^ {i} : b + 1, a); }}"
        for i in range(1, depth)
    )
    last = (
        f"int top(int a, int b) {{ return f{depth - 1}(a, b); }}\nint other(int *p) {{ return p ? *p : 1; }}"
    )
    return "\n".join([f"{head} f0(int a, int b) {{ return a < b ? a ^ b : b; }}", *calls, last])
