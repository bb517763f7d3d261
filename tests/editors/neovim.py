"""A real Neovim with the plugin on its runtime path, driven by keystrokes."""

import contextlib
import socket as sockets
import subprocess
import tempfile
from pathlib import Path

import pynvim

from tests.editors.common import ROOT, environment, find_program, until

PLUGIN = ROOT / "editors" / "nvim"
VERSIONS = ["nvim", "oldest-nvim"]
"""The second is 0.11, the oldest that the plugin supports."""
_SCREEN = """
vim.cmd.redraw()
local rows = {}
for row = 1, vim.o.lines do
  local cells = {}
  for column = 1, vim.o.columns do cells[column] = vim.fn.screenstring(row, column) end
  rows[row] = table.concat(cells)
end
return table.concat(rows, '\\n')
"""
_CHOOSE = """
local title = ...
vim.ui.select = function(items, options, choose)
  choose(vim.iter(items):find(function(item) return vim.startswith(item.action.title, title) end))
end
"""
# Messages would otherwise wait for a key.
_KEEP_MESSAGES = "lua messages = {}; vim.notify = function(text) table.insert(messages, text) end"

# conda-forge's 0.11 comes without Neovim's own Markdown parser, which hovers start.
_SPARE_MARKDOWN = """
local start = vim.treesitter.start
vim.treesitter.start = function(buf, ...)
  if vim.bo[buf or 0].filetype ~= 'markdown' or vim.treesitter.language.add('markdown') then
    start(buf, ...)
  end
end
"""


class Neovim:
    def __init__(self, rpc):
        self.rpc = rpc
        self.command, self.keys = rpc.command, rpc.input

    def lua(self, expression):
        return self.rpc.exec_lua(f"return {expression}")

    def configure(self, **settings):
        self.rpc.exec_lua("vim.lsp.config('mirls', { settings = { mirls = ... } })", settings)

    def screen(self):
        return self.rpc.exec_lua(_SCREEN)

    def until(self, probe):
        return until(probe, lambda: f"{self.screen()}\n{self.lua('messages')}")

    def sees(self, text):
        self.until(lambda: text in self.screen())

    def is_told(self, text):
        self.until(lambda: any(text in message for message in self.lua("messages")))

    def open(self, path):
        self.command(f"edit {path}")
        self.until(lambda: self.lua("#vim.lsp.get_clients({ bufnr = 0 })"))

    def go(self, line):
        self.keys(f"{line}G^zz")
        self.until(lambda: self.rpc.funcs.line(".") == line)

    def act(self, title):
        """Chooses the first code action at the cursor whose title starts so."""
        self.rpc.exec_lua(_CHOOSE, title)
        self.keys("gra")

    def text(self, name="%"):
        return "\n".join(self.rpc.funcs.getbufline(name, 1, "$"))


def _is_listening(path):
    """The file is there a moment before Neovim listens on it."""
    with sockets.socket(sockets.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


@contextlib.contextmanager
def neovim(home, program="nvim", plugin=PLUGIN, **variables):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "nvim")
        command = [find_program(program), "--clean", "--headless", "-n", "--listen", socket]
        command += ["--cmd", f"lua vim.opt.runtimepath:prepend([[{plugin}]])"]
        command += ["--cmd", "set columns=200 lines=70", "--cmd", _KEEP_MESSAGES]
        env = environment(home) | variables
        process = subprocess.Popen(command, cwd=home, env=env, stdin=subprocess.DEVNULL)
        try:
            until(lambda: _is_listening(socket))
            with pynvim.attach("socket", path=str(socket)) as rpc:
                until(lambda: rpc.vvars["vim_did_enter"])
                rpc.exec_lua(_SPARE_MARKDOWN)
                yield Neovim(rpc)
        finally:
            process.terminate()
            process.wait()
