"""`mirls completion`. The script that it prints calls back into `completer`."""

from argcomplete.shell_integration import shellcode

from ...ir.problem import did_you_mean
from ...passes.options import Arguments
from ..errors import InputError

OPTIONS = ()
SHELLS = ("bash", "zsh", "fish")


def run(arguments: Arguments) -> int:
    choices = f"name one of {', '.join(SHELLS)}"
    if len(arguments.positional) != 1:
        raise InputError(f"which shell? {choices.capitalize()}")
    (shell,) = arguments.positional
    if shell not in SHELLS:
        raise InputError(f"unknown shell '{shell}'{did_you_mean(shell, SHELLS) or f'; {choices}'}")
    print(shellcode(["mirls"], shell=shell))
    return 0
