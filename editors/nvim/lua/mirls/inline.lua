-- The converted code as virtual lines in the source itself.
local Follower = require('mirls.follow')
local client = require('mirls.client')
local diff = require('mirls.diff')

local M = {}

local namespace = vim.api.nvim_create_namespace('mirls.inline')
local follower, marked

local function clear()
  if marked and vim.api.nvim_buf_is_valid(marked) then
    vim.api.nvim_buf_clear_namespace(marked, namespace, 0, -1)
  end
end

function M.stop()
  if follower then
    follower:stop()
  end
  follower = nil
  clear()
end

function M.toggle(win)
  local was_on = follower and follower.win == win
  M.stop()
  if was_on then
    return
  end
  local asked = true
  follower = Follower.start(win, 'preview', nil, function(preview, message)
    clear()
    marked = vim.api.nvim_win_get_buf(win)
    local changed = preview and diff.draw(marked, namespace, preview, 'before', preview.line)
    if asked and preview and type(preview.warning) == 'string' then
      client.notify(preview.warning)
    elseif asked and not changed then
      client.notify(message or preview.title .. ': no change', vim.log.levels.INFO)
    end
    asked = false
  end)
end

return M
