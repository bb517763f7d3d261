"""What the specification asks of every server, and pygls leaves out: each request gets an answer."""

from __future__ import annotations

import asyncio
import json
import logging
from collections import deque
from enum import Enum
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol, default_converter

from .wire import Plain

_Code = types.ErrorCodes
# A cancellation can arrive before its command has started, so this many recent ones are remembered.
_MOST_CANCELLED = 64


class _Undecodable(NamedTuple):
    fields: dict[str, Any]


def _is_news(record: logging.LogRecord) -> bool:
    """pygls logs a traceback for each refused request, of which typing makes many."""
    return not (record.exc_info and type(record.exc_info[1]) is JsonRpcException)


logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_news)


def _member_or_value(value: Any, kind: type[Enum]) -> Any:
    return next((member for member in kind if member.value == value), value)


def tolerant_converter() -> Any:
    """Enumerations grow, and a value from a newer client must be let through."""
    converter = default_converter()  # type: ignore[no-untyped-call]
    for kind in vars(types).values():
        if isinstance(kind, type) and issubclass(kind, Enum):
            converter.register_structure_hook(kind, _member_or_value)
    converter.register_unstructure_hook(Plain, lambda plain: plain.json)
    return converter


class StrictProtocol(LanguageServerProtocol):
    """Uses only the public members of pygls, so that a minor release of it cannot break the server."""

    def __init__(self, server: Any, converter: Any) -> None:
        super().__init__(server, converter)
        self.is_shut_down = False
        self._commands: dict[object, asyncio.Task[Any]] = {}
        self._recently_cancelled: deque[object] = deque(maxlen=_MOST_CANCELLED)

    def cancel_with_request(self) -> None:
        """Cancels the current task along with its request. pygls leaves a command's task running."""
        task, request_id = asyncio.current_task(), self.msg_id
        if task is None:
            return
        self._commands[request_id] = task
        task.add_done_callback(lambda _: self._commands.pop(request_id, None))
        if request_id in self._recently_cancelled:
            task.cancel()

    def _note(self, method: str | None, params: Any) -> None:
        if method == types.CANCEL_REQUEST:
            self._recently_cancelled.append(params.id)
        self.is_shut_down |= method == types.SHUTDOWN
        for request_id, task in self._commands.items():
            if self.is_shut_down or (request_id in self._recently_cancelled and not task.cancelling()):
                task.cancel()

    @property
    def is_initialized(self) -> bool:
        return hasattr(self, "server_capabilities")

    def refuse(self, request_id: object, code: int, message: str) -> None:
        """The id is null where the request's cannot be read."""
        known = request_id if isinstance(request_id, int | str) else None
        self._write_plainly(id=known, error={"code": code, "message": message})

    def notify_plainly(self, method: str, params: object) -> None:
        """`params` is JSON already, and skips lsprotocol's slow conversion."""
        self._write_plainly(method=method, params=params)

    def _write_plainly(self, **fields: object) -> None:
        body = json.dumps({"jsonrpc": self.VERSION, **fields}).encode()
        if self.writer:
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def structure_message(self, data: dict[str, Any]) -> Any:
        # pygls changes the dictionary, and the original is needed to answer a bad request.
        try:
            return super().structure_message(dict(data) if "jsonrpc" in data else data)
        except JsonRpcException:
            return _Undecodable(data)

    def handle_message(self, message: Any) -> None:
        if isinstance(message, _Undecodable):
            return self._handle_undecodable(message.fields)
        if getattr(message, "jsonrpc", None) != self.VERSION:
            given = message.get("id") if isinstance(message, dict) else getattr(message, "id", None)
            return self.refuse(given, _Code.InvalidRequest, "not a JSON-RPC 2.0 message")
        method = getattr(message, "method", None)
        if method is None or not (objection := self._objection(method)):
            super().handle_message(message)
            self._note(method, getattr(message, "params", None))
        elif hasattr(message, "id"):
            self.refuse(message.id, *objection)
        return None

    def _objection(self, method: str) -> tuple[int, str] | None:
        if method == types.EXIT:
            return None
        if self.is_shut_down:
            return _Code.InvalidRequest, "the server has been shut down"
        if method == types.INITIALIZE:
            return (
                (_Code.InvalidRequest, "the server is initialized already") if self.is_initialized else None
            )
        return None if self.is_initialized else (_Code.ServerNotInitialized, "send 'initialize' first")

    def _handle_undecodable(self, fields: dict[str, Any]) -> None:
        method, given = fields.get("method"), fields.get("id")
        if method is None and isinstance(given, int | str) and fields.keys() & {"result", "error"}:
            error = types.ResponseError(_Code.ParseError, "an unreadable answer")
            super().handle_message(types.ResponseErrorMessage(id=given, error=error))  # type: ignore[arg-type]
        elif not isinstance(method, str):
            self.refuse(given, _Code.InvalidRequest, "the message names no method")
        elif "id" in fields:
            wrong = _Code.InvalidParams, f"the parameters of '{method}' are not as the protocol defines them"
            self.refuse(given, *(self._objection(method) or wrong))
