"""What a worker asks of the user's llc. The server only names these, so their heavy imports are late."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeVar

from ..errors import InputError
from ..explain.cross_check import CheckStatus, CrossCheck, not_checked
from ..explain.report import Json
from ..toolchain.choice import Toolchain
from ..toolchain.process import ToolError
from ..toolchain.tools import MODELLED_VERSION, Tool, WrongProgram, find
from ..workspace.snapshot import Snapshot
from .answers import Look, function_from
from .source.worker import awaited, control

if TYPE_CHECKING:
    from ..crosscheck.llc import Runner
    from ..regression.refresh import Refresh

T = TypeVar("T")
_OPTION = re.compile(r"(?<= )--(?:link|build|passes=?|verify-with)(?![\w=-])")


def explained(error: BaseException) -> str:
    """One of the user's errors, with the setting that cures it."""
    cure = f". Check the setting mirls.{error.kind}" if isinstance(error, WrongProgram) else ""
    return f"{for_editor(str(error))}{cure}"


def for_editor(message: str) -> str:
    """Rewords advice that names a command-line option, to name the editor's command or the whole command."""
    message = message.replace("as with --cargo", "with Trace with Cargo (in Neovim, `:Mirls trace cargo`)")
    message = message.replace("flags after --", "flags to `mirls explain`, after `--`")
    return _OPTION.sub(r"`mirls explain \g<0>`", message)


def with_llc(work: Callable[[Snapshot], Awaitable[T]], snapshot: Snapshot) -> T:
    """Makes a job of any coroutine here."""
    return awaited(work(snapshot), control())


def _doubt(llc: Tool) -> str:
    """For the end of a complaint."""
    return "" if llc.version else ". It does not call itself LLVM, so check the setting mirls.llc"


@asynccontextmanager
async def _runner(toolchain: Toolchain, start: int, snapshot: Snapshot) -> AsyncIterator[Runner]:
    from ..crosscheck.llc import Runner

    llc = await find("llc", toolchain.llc, toolchain.timeout)
    try:
        yield Runner(llc, toolchain.timeout, snapshot, function_from(start, snapshot))
    except ToolError as error:
        raise ToolError(f"{error}{_doubt(llc)}") from None


async def previewed(toolchain: Toolchain, pass_name: str, look: Look, start: int, snapshot: Snapshot) -> Json:
    from ..crosscheck import views

    async with _runner(toolchain, start, snapshot) as runner:
        return look.of_function(await views.preview(runner, pass_name), snapshot, runner.analysis)


async def assembly(toolchain: Toolchain, start: int, snapshot: Snapshot) -> Json:
    from ..crosscheck import views

    async with _runner(toolchain, start, snapshot) as runner:
        title = f"{runner.analysis.function.name}, by {runner.llc}"
        return {"origins": [], "title": title, "text": await views.assembly(runner)}


async def checked(toolchain: Toolchain, start: int, snapshot: Snapshot) -> CrossCheck:
    from ..crosscheck.verify import verify

    try:
        llc = await find("llc", toolchain.llc, toolchain.timeout)
    except InputError as error:
        return not_checked(explained(error))
    check = await verify(llc, toolchain.timeout, snapshot, function_from(start, snapshot))
    return check._replace(message=check.message + _doubt(llc) * (check.status is CheckStatus.NOT_CHECKED))


async def _llc_if_any(toolchain: Toolchain, only_modelled: bool) -> Tool | None:
    """The one that the user has named, or else any that will do."""
    try:
        llc = await find("llc", toolchain.llc, toolchain.timeout)
    except ToolError:
        if toolchain.llc:
            raise
        return None
    return llc if toolchain.llc or llc.major == MODELLED_VERSION or not only_modelled else None


async def fresh_checks(toolchain: Toolchain, snapshot: Snapshot) -> Refresh:
    from ..regression.refresh import refreshed

    return await refreshed(snapshot, await _llc_if_any(toolchain, False), toolchain.timeout)


def reduced(toolchain: Toolchain, line: int, snapshot: Snapshot) -> Json:
    from ..regression.make_test import reduce_branch

    hold = control()
    llc = awaited(_llc_if_any(toolchain, True), hold)
    return reduce_branch(snapshot, line, llc, toolchain.timeout, lambda _: hold.check())._asdict()
