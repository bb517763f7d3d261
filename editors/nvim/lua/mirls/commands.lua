-- :Mirls and its subcommands.
local Pane = require('mirls.pane')
local client = require('mirls.client')
local cpu = require('mirls.cpu')
local inline = require('mirls.inline')
local llc = require('mirls.llc')
local preview = require('mirls.preview')

local M = {}

local HIGHLIGHTS = {
  MirlsAdded = 'DiffAdd',
  MirlsRemoved = 'DiffDelete',
  MirlsConverted = 'DiagnosticOk',
  MirlsNearMiss = 'DiagnosticWarn',
  MirlsBlocker = 'DiagnosticError',
}
for group, link in pairs(HIGHLIGHTS) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end

--- Each takes the source's window and the remaining words.
local about_mir = {
  preview = function(win, passes)
    preview.open(win, 'preview', { passes = passes })
  end,
  final = function(win, passes)
    preview.open(win, 'preview', { passes = passes, final = true })
  end,
  llc = function(win, words)
    if #words ~= 1 then
      return client.notify('name one pass, as in :Mirls llc if-converter')
    end
    preview.open(win, 'llcPreview', { pass = words[1] })
  end,
  ['dump-diff'] = function(win)
    preview.open(win, 'dumpDiff')
  end,
  cpu = function(win, words)
    cpu.pick(win, words[1])
  end,
  steps = preview.steps,
  inline = inline.toggle,
  graph = require('mirls.graph').open,
  ['near-misses'] = require('mirls.quickfix').near_misses,
  assembly = llc.assembly,
  verify = llc.verify,
}

local anywhere = {
  next = function()
    preview.step(1)
  end,
  previous = function()
    preview.step(-1)
  end,
  close = function()
    Pane.close_all()
    inline.stop()
    llc.cancel()
  end,
  compile = llc.compile,
  ['build-parser'] = require('mirls.parser').build,
}

function M.run(words)
  local name, win = words[1], Pane.source_window()
  local command = about_mir[name] or anywhere[name]
  if not command then
    client.notify(("there is no command '%s': see :help :Mirls"):format(name))
  elseif about_mir[name] and not client.is_source(vim.api.nvim_win_get_buf(win)) then
    client.notify('this is not a MIR file')
  else
    command(win, vim.list_slice(words, 2))
  end
end

function M.complete(lead, line)
  local name = line:match('Mi%a*%s+(%S+)%s')
  local names = name == 'cpu' and cpu.names(Pane.source_window()) or {}
  if not name then
    names = vim.fn.sort(vim.tbl_keys(vim.tbl_extend('error', about_mir, anywhere)))
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, names)
end

return M
