"""What each jump of a function's final code depends on, for any back end.

Machine code says exactly how values move through registers, flags and spill slots, but its addresses are
target-specific arithmetic. The IR that it was selected from says exactly what each pointer may point to and
what each call passes. So each function gets one graph of dependences with two layers, which the memory
operands, the calls and the arguments join:

- `pointers` finds the bytes that each pointer may reach;
- `arrays` keeps an indexed store within the array that the source names;
- `accesses` links each read of memory to the writes that it may see;
- `values` links the IR's values, and sums a function up for its callers;
- `machine` adds the instructions that a jump reads, as far back as loads, calls and the entry;
- `leaks` searches the graphs from a secret, and `leftovers` goes on into later calls.

Every approximation adds edges and none removes one, so a jump that no path reaches is independent.
"""
