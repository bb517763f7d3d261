"""IR as an older LLVM reads it."""

import re

# Recent additions to the IR. They inform optimisations that are over by the time there is MIR.
_RECENT = re.compile(
    r'(c?"[^"\n]*")'
    r"| (?:captures\([^)]*\)|initializes\((?:\([^)]*\),? ?)*\)|range\(i\d+ [^)]*\))"
    r"| (?:dead_on_return|dead_on_unwind|nocreateundeforpoison|samesign|nneg|disjoint)\b"
    r"|(?<=getelementptr)(?: inbounds| nuw| nusw)+"
    r"|, (?:errnomem|target_mem\d): \w+|(?<=memory\()(?:errnomem|target_mem\d): \w+, "
    r"|, (?:atomGroup|atomRank|keyInstructions): \w+"
)


def for_older_llc(text: str) -> str:
    text = _RECENT.sub(r"\1", text).replace('"non-leaf-no-reserve"', '"non-leaf"')
    text = re.sub(r"memory\((?:errnomem|target_mem\d): \w+\)", "", text)
    text = re.sub(r"(!DILabel\(.*, line: \d+), .*\)", r"\1)", text)
    # These intrinsics have lost an argument. As plain functions they have no signature to meet.
    return text.replace("@llvm.lifetime.", "@lifetime.")
