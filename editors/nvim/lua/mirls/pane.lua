-- A read-only window beside the source. There is one of each name.
local Follower = require('mirls.follow')

---@class mirls.Pane
---@field buf integer
---@field win integer
---@field source integer the window that it follows
local Pane = {}
Pane.__index = Pane

Pane.namespace = vim.api.nvim_create_namespace('mirls.pane')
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

function Pane.open(name, filetype, source)
  local old = Pane.find(name)
  local reuse = old and vim.api.nvim_win_get_tabpage(old.win) == vim.api.nvim_win_get_tabpage(source)
  local buf = vim.api.nvim_create_buf(false, true)
  local self = setmetatable({ buf = buf, source = source }, Pane)
  if old and reuse then
    self.win = old.win
    vim.api.nvim_win_set_buf(self.win, buf)
  else
    self.win = vim.api.nvim_open_win(buf, false, { split = 'right', win = source })
  end
  if panes[name] then
    panes[name]:close()
  end
  panes[name] = self
  vim.api.nvim_buf_set_name(buf, 'mirls://' .. name)
  for option, value in pairs({ bufhidden = 'wipe', modifiable = false, filetype = filetype }) do
    vim.bo[buf][option] = value
  end
  for _, option in ipairs({ 'number', 'relativenumber', 'wrap', 'spell', 'list', 'foldenable' }) do
    vim.wo[self.win][0][option] = false
  end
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

function Pane:set_title(title)
  -- 'winbar' evaluates `%` items, and titles quote the file.
  vim.b[self.buf].mirls_title = title
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    vim.wo[win][0].winbar = ' %{b:mirls_title}%<'
  end
end

function Pane:set_lines(lines)
  vim.api.nvim_buf_clear_namespace(self.buf, Pane.namespace, 0, -1)
  vim.bo[self.buf].modifiable = true
  vim.api.nvim_buf_set_lines(self.buf, 0, -1, false, lines)
  vim.bo[self.buf].modifiable = false
end

--- Calls `draw(result)` with each new answer to a command.
function Pane:follow(command, extra, draw)
  local drawn
  self:set_title('Waiting for the server')
  self.follower = Follower.start(self.source, command, extra, function(result, message)
    local target = self.follower and self.follower.target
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
  end)
end

return Pane
