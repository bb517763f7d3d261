-- A read-only window beside the source. There is one of each name.
local Follower = require('mirls.follow')

---@class mirls.Pane
---@field buf integer
---@field win integer
---@field origins? table for each row, the line of the source that it came from
---@field source integer the window that it follows
local Pane = {}
Pane.__index = Pane

Pane.namespace = vim.api.nvim_create_namespace('mirls.pane')
local here = vim.api.nvim_create_namespace('mirls.here')
local CONTEXT, SHORTEST_FOLD = 3, 4
---@type table<string, mirls.Pane>
local panes = {}

--- The pane that is open under this name.
function Pane.find(name)
  local pane = panes[name]
  return pane and vim.api.nvim_win_is_valid(pane.win) and pane or nil
end

--- The current window, or the one that it follows if it is a pane.
function Pane.source_window()
  for _, pane in pairs(panes) do
    if pane.buf == vim.api.nvim_get_current_buf() and vim.api.nvim_win_is_valid(pane.source) then
      return pane.source
    end
  end
  return vim.api.nvim_get_current_win()
end

function Pane.close_all()
  for _, pane in ipairs(vim.tbl_values(panes)) do
    pane:close()
  end
end

--- With a height it goes below the source, else to its right.
function Pane.open(name, filetype, source, height)
  local old = Pane.find(name)
  local reuse = old and vim.api.nvim_win_get_tabpage(old.win) == vim.api.nvim_win_get_tabpage(source)
  local buf = vim.api.nvim_create_buf(false, true)
  local self = setmetatable({ buf = buf, source = source }, Pane)
  if old and reuse then
    self.win = old.win
    vim.api.nvim_win_set_buf(self.win, buf)
  else
    self.win = vim.api.nvim_open_win(
      buf,
      false,
      { split = height and 'below' or 'right', win = source, height = height }
    )
  end
  if panes[name] then
    panes[name]:close()
  end
  panes[name] = self
  vim.api.nvim_buf_set_name(buf, 'mirls://' .. name)
  for option, value in pairs({ bufhidden = 'wipe', modifiable = false, filetype = filetype }) do
    vim.bo[buf][option] = value
  end
  for _, option in ipairs({ 'number', 'relativenumber', 'wrap', 'spell', 'list' }) do
    vim.wo[self.win][0][option] = false
  end
  vim.wo[self.win][0].foldmethod = 'manual'
  vim.wo[self.win][0].foldtext = "'  ⋯ ' . (v:foldend - v:foldstart + 1) . ' unchanged lines '"
  vim.api.nvim_create_autocmd('BufWipeout', {
    buffer = buf,
    callback = function()
      panes[name] = nil
      if self.follower then
        self.follower:stop()
      end
    end,
  })
  self:map('q', 'Close', function()
    self:close()
  end)
  return self
end

function Pane:close()
  vim.api.nvim_buf_delete(self.buf, { force = true })
end

function Pane:map(key, description, action)
  vim.keymap.set('n', key, action, { buffer = self.buf, nowait = true, desc = description })
end

function Pane:set_title(title, warning)
  -- 'winbar' evaluates `%` items, and titles quote the file.
  vim.b[self.buf].mirls_title = title
  vim.b[self.buf].mirls_warning = type(warning) == 'string' and 'Warning: ' .. warning .. ' ' or ''
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    vim.wo[win][0].winbar = ' %#WarningMsg#%{b:mirls_warning}%*%{b:mirls_title}%<'
  end
end

--- For a pane that does not follow: says so once the buffer, or a file that it depends on, has changed.
function Pane:lapse_with(buf)
  local function lapse(why)
    vim.schedule(function()
      if vim.api.nvim_buf_is_valid(self.buf) then
        self:set_title('Out of date: ' .. why)
      end
    end)
    return true
  end
  local function changed()
    return lapse('the file has changed')
  end
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = changed,
    on_reload = changed,
    on_detach = function()
      lapse('the file was closed or read again')
    end,
  })
  vim.api.nvim_create_autocmd('User', {
    pattern = 'MirlsOutdated',
    callback = function(event)
      return not vim.api.nvim_buf_is_valid(self.buf)
        or event.data.buf == buf and lapse(event.data.changed .. ' has changed')
    end,
  })
end

function Pane:in_window(action)
  if vim.api.nvim_win_is_valid(self.win) and vim.api.nvim_win_get_buf(self.win) == self.buf then
    vim.api.nvim_win_call(self.win, action)
  end
end

--- Counting from 0. Nil leaves the view where it is.
function Pane:reveal(row)
  self:in_window(function()
    if row and row + 1 ~= vim.fn.line('.') then
      local is_seen = vim.fn.line('w0') <= row + 1 and row + 1 <= vim.fn.line('w$')
      vim.fn.cursor(row + 1, 1)
      vim.cmd(is_seen and '' or 'normal! zz')
    end
  end)
end

--- `changed` is a set of rows. Without any, nothing is folded.
function Pane:fold_all_but(changed)
  local rows, start = vim.tbl_keys(changed), 0
  table.sort(rows)
  table.insert(rows, vim.api.nvim_buf_line_count(self.buf) + CONTEXT)
  self:in_window(function()
    vim.cmd('setlocal foldenable | normal! zE')
    for _, row in ipairs(#rows > 1 and rows or {}) do
      if row - CONTEXT - start >= SHORTEST_FOLD then
        vim.cmd(('%d,%dfold'):format(start + 1, row - CONTEXT))
      end
      start = row + CONTEXT + 1
    end
  end)
end

--- Marks the rows that came from the source's line, and shows the first. Else it shows the nearest.
function Pane:show_cursor()
  local line, nearest, row = vim.api.nvim_win_get_cursor(self.source)[1] - 1, -1, nil
  vim.api.nvim_buf_clear_namespace(self.buf, here, 0, -1)
  for index, origin in pairs(self.origins or {}) do
    if type(origin) == 'number' and origin <= line then
      if origin > nearest or origin == nearest and index - 1 < row then
        nearest, row = origin, index - 1
      end
      if origin == line then
        vim.api.nvim_buf_set_extmark(self.buf, here, index - 1, 0, { line_hl_group = 'MirlsHere' })
      end
    end
  end
  if vim.api.nvim_get_current_buf() ~= self.buf then
    self:reveal(row)
  end
end

function Pane:set_lines(lines)
  self.origins = nil
  self:fold_all_but({})
  vim.api.nvim_buf_clear_namespace(self.buf, Pane.namespace, 0, -1)
  vim.bo[self.buf].modifiable = true
  vim.api.nvim_buf_set_lines(self.buf, 0, -1, false, lines)
  vim.bo[self.buf].modifiable = false
end

--- Calls `draw(result)` with each new answer to a command.
function Pane:follow(command, extra, draw)
  local drawn
  self:set_title('Waiting for the server')
  local function show(result, message)
    self.is_stale = not result
    local target = self.follower and self.follower.target
    self.source = self.follower and self.follower.win or self.source
    local subject = { vim.api.nvim_win_get_buf(self.source), target and target['function'] }
    if result then
      drawn = subject
      draw(result)
    elseif vim.deep_equal(subject, drawn) then
      -- A line is broken for most of the time that it is being typed, so the last result stays.
      self:set_title('Out of date: ' .. message)
    else
      drawn = nil
      self:set_title('Nothing to show')
      self:set_lines(vim.tbl_map(function(line)
        return '# ' .. line
      end, vim.split(message, '\n')))
    end
  end
  self.follower = Follower.start(self.source, command, extra, show, function()
    self:show_cursor()
  end)
  function self.follower.lapsed(why)
    self.is_stale = true
    self:set_title('Out of date: ' .. why)
  end
end

return Pane
