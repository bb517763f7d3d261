"""Branch probabilities: integers over 2^31, rounded where LLVM's BranchProbability rounds."""

from collections.abc import Sequence

ONE = 1 << 31


def ratio(numerator: int, denominator: int) -> int:
    """The probability nearest to a fraction, whose terms are first cut to 32 bits."""
    excess = max(denominator.bit_length() - 32, 0)
    numerator, denominator = numerator >> excess, denominator >> excess
    return (numerator * ONE + denominator // 2) // denominator


def add(a: int, b: int) -> int:
    return min(a + b, ONE)


def multiply(a: int, b: int) -> int:
    return (a * b + ONE // 2) // ONE


def scale(probability: int, amount: int) -> int:
    return amount * probability // ONE


def resolve(probabilities: Sequence[int | None]) -> list[int]:
    """Share what the known edges leave among the unknown ones."""
    known = [p for p in probabilities if p is not None]
    unknown = len(probabilities) - len(known)
    if not unknown:
        return known
    share = max(ONE - sum(known), 0) // unknown
    return [share if p is None else p for p in probabilities]


def normalize(probabilities: Sequence[int | None]) -> list[int]:
    resolved = resolve(probabilities)
    total = sum(resolved)
    if None in probabilities and total <= ONE:
        return resolved
    if not total:
        return [ratio(1, len(resolved)) for _ in resolved]
    return [(p * ONE + total // 2) // total for p in resolved]
