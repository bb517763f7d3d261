"""Progress reports, which may start only when the client has acknowledged their token."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from lsprotocol import types

from .session import Session


class ProgressReport:
    """Shows from its first report on. With `on_cancel`, the user can stop the work."""

    def __init__(self, server: Session, title: str, on_cancel: Callable[[], object] | None = None) -> None:
        self._server, self._title, self._on_cancel = server, title, on_cancel
        self._token = ""
        self._latest = types.WorkDoneProgressReport()
        self._has_begun = self._is_closed = False

    def report(self, percentage: int | None = None, message: str | None = None) -> None:
        self._latest = types.WorkDoneProgressReport(message=message, percentage=percentage)
        if self._has_begun:
            self._server.work_done_progress.report(self._token, self._latest)
        elif not self._token and self._server.can("window.work_done_progress"):
            self._token = str(uuid.uuid4())
            asked = self._server.window_work_done_progress_create(
                types.WorkDoneProgressCreateParams(self._token)
            )
            asked.add_done_callback(self._begin)

    def _begin(self, answer: Future[Any]) -> None:
        if answer.cancelled() or answer.exception():
            return
        reporter, latest, on_cancel = self._server.work_done_progress, self._latest, self._on_cancel
        begin = types.WorkDoneProgressBegin(
            self._title, cancellable=bool(on_cancel), message=latest.message, percentage=latest.percentage
        )
        reporter.begin(self._token, begin)
        self._has_begun = True
        # The client holds on to a token until it has been used.
        if self._is_closed:
            self.close()
        elif on_cancel:
            reporter.tokens[self._token].add_done_callback(lambda _: on_cancel())

    def close(self) -> None:
        self._is_closed = True
        if self._has_begun:
            self._has_begun = False
            self._server.work_done_progress.end(self._token, types.WorkDoneProgressEnd())
