-- Keeps a view in step with the function under a window's cursor.
local client = require('mirls.client')

local TYPING_DELAY_MS = 150

---@class mirls.Follower
---@field win integer the source's window
---@field lapsed fun(why: string) called when the result that is shown stops being current
---@field target? table the function that is shown, from `mirls.target`
local Follower = {}
Follower.__index = Follower

--- `show(result, message)` gets the answer to `command` now, and again when the function, its text or its
--- options change. A move within the function costs only a `mirls.target`, and never a run of llc; it
--- calls `moved()`.
function Follower.start(win, command, extra, show, moved)
  local self = setmetatable({ win = win, command = command, extra = extra, show = show }, Follower)
  self.moved = moved or function() end
  self.lapsed = function() end
  self.timer = assert(vim.uv.new_timer())
  local events = { 'CursorMoved', 'CursorMovedI', 'TextChanged', 'TextChangedI', 'BufWinEnter' }
  self.autocmds = {
    vim.api.nvim_create_autocmd(events, {
      callback = function()
        self:schedule()
      end,
    }),
    vim.api.nvim_create_autocmd('User', {
      pattern = { 'MirlsOptionsChanged', 'MirlsTraced' },
      callback = function()
        self:invalidate()
      end,
    }),
    vim.api.nvim_create_autocmd('BufUnload', {
      callback = function(event)
        self:lapse(event.buf, 'the file was closed')
      end,
    }),
    vim.api.nvim_create_autocmd('User', {
      pattern = 'MirlsOutdated',
      callback = function(event)
        self:lapse(event.data.buf, event.data.changed .. ' has changed')
      end,
    }),
    vim.api.nvim_create_autocmd('LspAttach', {
      callback = function()
        self:invalidate()
      end,
    }),
  }
  local buf = vim.api.nvim_win_get_buf(win)
  -- Of the views of LLVM IR, only the assembly comes from a trace.
  self.is_source = client.is_source(buf) and (command == 'assembly' or not client.is_ir(buf))
  self.accepts = self.is_source and client.is_source or client.is_ir(buf) and client.is_ir or client.is_mir
  self:update()
  return self
end

function Follower:stop()
  self.timer:close()
  vim.tbl_map(vim.api.nvim_del_autocmd, self.autocmds)
  self:cancel('locating')
  self:cancel('fetching')
end

function Follower:cancel(request)
  if self[request] then
    self[request]()
  end
end

--- Whether the last answer was about the text as it is now.
function Follower:is_current()
  local buf = vim.api.nvim_win_is_valid(self.win) and vim.api.nvim_win_get_buf(self.win)
  return buf and vim.deep_equal(self.shown, { buf, vim.b[buf].changedtick })
end

--- What is shown no longer holds, if it came from this buffer.
function Follower:lapse(buf, why)
  if self.shown and self.shown[1] == buf then
    self.shown = nil
    self.lapsed(why)
    self:invalidate()
  end
end

function Follower:invalidate()
  self.seen = nil
  self:schedule()
end

function Follower:schedule()
  self.timer:start(TYPING_DELAY_MS, 0, function()
    vim.schedule(function()
      if not self.timer:is_closing() then
        self:update()
      end
    end)
  end)
end

function Follower:update()
  -- Closing a file may close its window. The next one that the user works in takes its place.
  if not vim.api.nvim_win_is_valid(self.win) and vim.bo.buftype == '' then
    self.win = vim.api.nvim_get_current_win()
  end
  local buf = vim.api.nvim_win_is_valid(self.win) and vim.api.nvim_win_get_buf(self.win)
  if not (buf and self.accepts(buf)) then
    return
  end
  local tick = vim.b[buf].changedtick
  -- An answer about older text is dropped: the change has scheduled another update.
  local function is_current()
    return vim.api.nvim_win_is_valid(self.win)
      and vim.api.nvim_win_get_buf(self.win) == buf
      and vim.b[buf].changedtick == tick
  end
  self:cancel('locating')
  self.locating = client.ask(self.win, self.is_source and 'focus' or 'target', nil, function(target)
    local seen = { buf, tick, target and target.line, target and target['function'] }
    if not is_current() then
      return
    elseif vim.deep_equal(seen, self.seen) then
      return self.moved()
    end
    self.seen = seen
    self:cancel('fetching')
    self.fetching = client.ask(self.win, self.command, self.extra, function(result, message)
      if is_current() then
        self.target, self.shown = target, { buf, tick }
        self.show(result, message)
        self.moved()
      else
        self:invalidate()
      end
    end)
  end)
end

return Follower
