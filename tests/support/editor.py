"""One open file in a real stdio session with the server."""

import asyncio

from lsprotocol import types

URI = "file:///project/steer.mir"


class Editor:
    def __init__(self, client, encoding):
        self.client, self.encoding = client, encoding
        self.uri, self.document = URI, types.TextDocumentIdentifier(URI)
        self.text, self.version = "", 0

    def position(self, line, column=0):
        """From a column in code points."""
        prefix = self.text.split("\n")[line][:column]
        units = len(prefix.encode()) if self.encoding == "utf-8" else len(prefix.encode("utf-16-le")) // 2
        return types.Position(line, units)

    def offset(self, position):
        lines = self.text.split("\n")
        columns = range(len(lines[position.line]) + 1)
        column = next(c for c in columns if self.position(position.line, c).character >= position.character)
        return sum(len(line) + 1 for line in lines[: position.line]) + column

    def open(self, text, uri=URI, language="mir"):
        self.uri, self.document = uri, types.TextDocumentIdentifier(uri)
        self.text, self.version = text, 1
        item = types.TextDocumentItem(uri, language, self.version, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def replace(self, range_, new):
        self.text = self.text[: self.offset(range_.start)] + new + self.text[self.offset(range_.end) :]
        self.version += 1
        identifier = types.VersionedTextDocumentIdentifier(uri=self.uri, version=self.version)
        change = types.TextDocumentContentChangePartial(range_, new)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, [change]))

    def type_over(self, line, old, new):
        column = self.text.split("\n")[line].index(old)
        self.replace(types.Range(self.position(line, column), self.position(line, column + len(old))), new)

    def apply(self, workspace_edit):
        (change,) = workspace_edit.document_changes
        assert change.text_document.version == self.version
        for edit in reversed(change.edits):
            self.replace(edit.range, edit.new_text)

    async def diagnostics(self):
        """The next ones to be published."""
        async with asyncio.timeout(60):
            await self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        return list(self.client.diagnostics[self.uri])

    async def hover(self, line, column=4):
        params = types.HoverParams(self.document, self.position(line, column))
        found = await self.client.text_document_hover_async(params)
        return found and found.contents.value

    async def actions(self, line, only=None):
        at = types.Range(self.position(line), self.position(line))
        params = types.CodeActionParams(self.document, at, types.CodeActionContext([], only))
        return {action.title: action for action in await self.client.text_document_code_action_async(params)}

    async def command(self, name, **fields):
        params = types.ExecuteCommandParams(name, [{"uri": self.uri, **fields}])
        return await self.client.workspace_execute_command_async(params)
