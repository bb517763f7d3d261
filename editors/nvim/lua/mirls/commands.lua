-- :Mirls and its subcommands.
local Pane = require('mirls.pane')
local client = require('mirls.client')
local cpu = require('mirls.cpu')
local inline = require('mirls.inline')
local llc = require('mirls.llc')
local preview = require('mirls.preview')
local source = require('mirls.source')

local M = {}

local HIGHLIGHTS = {
  MirlsAdded = 'DiffAdd',
  MirlsRemoved = 'DiffDelete',
  MirlsConverted = 'DiagnosticOk',
  MirlsNearMiss = 'DiagnosticWarn',
  MirlsFolded = 'DiagnosticInfo',
  MirlsHere = 'Visual',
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
  ['next-kept'] = require('mirls.graph').next_kept,
  assembly = llc.assembly,
  verify = llc.verify,
  timeline = require('mirls.timeline').open,
}

local about_ir = { preview = true, graph = true }

local function costliest(win)
  client.ask(
    win,
    'costliest',
    nil,
    client.or_notify(function(found)
      local buf = vim.api.nvim_win_get_buf(win)
      local at = { line = found.line, character = found.character }
      local location = { uri = vim.uri_from_bufnr(buf), range = { start = at, ['end'] = at } }
      vim.api.nvim_set_current_win(win)
      vim.lsp.util.show_document(location, client.attached(buf).offset_encoding)
      client.notify(found.message, vim.log.levels.INFO)
    end)
  )
end

local about_source =
  { assembly = llc.assembly, costliest = costliest, timeline = about_mir.timeline, trace = source.trace }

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
  on = function(win, words)
    source.turn(win, words[1], true)
  end,
  off = function(win, words)
    source.turn(win, words[1], false)
  end,
  details = preview.toggle_details,
  compile = llc.compile,
  ['build-parser'] = require('mirls.parser').build,
}

function M.run(words)
  local name, win = words[1], Pane.source_window()
  local buf, rest = vim.api.nvim_win_get_buf(win), vim.list_slice(words, 2)
  if anywhere[name] then
    anywhere[name](win, rest)
  elseif about_mir[name] and client.is_mir(buf) or about_ir[name] and client.is_ir(buf) then
    about_mir[name](win, rest)
  elseif about_source[name] and client.is_source(buf) then
    source.with_server(win, function()
      about_source[name](win, rest)
    end)
  elseif about_mir[name] or about_source[name] then
    client.notify(
      about_mir[name] and 'this is not a MIR file' or 'this is not a C, C++, Rust or LLVM IR file'
    )
  else
    client.notify(("there is no command '%s': see :help :Mirls"):format(name))
  end
end

local WORDS = { on = { 'workspace' }, off = { 'workspace' }, trace = { 'cargo' } }

function M.complete(lead, line)
  local name = line:match('Mi%a*%s+(%S+)%s')
  local names = name == 'cpu' and cpu.names(Pane.source_window()) or WORDS[name] or {}
  if not name then
    names = vim.fn.sort(vim.tbl_keys(vim.tbl_extend('force', about_mir, about_source, anywhere)))
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, names)
end

return M
