-- The user's own llc and clang.
local Pane = require('mirls.pane')
local client = require('mirls.client')
local diff = require('mirls.diff')

local M = {}

local START_LIMIT_MS = 30000
local cancel_last = function() end

--- Stops the cross-check or compilation that is under way.
function M.cancel()
  cancel_last()
end

function M.assembly(win)
  local pane = Pane.open('assembly', 'asm', win)
  pane:follow('assembly', nil, function(found)
    pane:set_title(found['function'] .. ', by llc')
    pane:set_lines(diff.lines(found.text))
  end)
end

function M.verify(win)
  M.cancel()
  cancel_last = client.ask(
    win,
    'verify',
    nil,
    client.or_notify(function(found)
      local message = ('%s: %s'):format(found['function'], found.message)
      client.notify(message, found.status == 'confirmed' and vim.log.levels.INFO or nil)
      if (found.diff or '') ~= '' and vim.api.nvim_win_is_valid(win) then
        local pane = Pane.open('verify', 'diff', win)
        pane:set_title(message)
        pane:set_lines(diff.lines(found.diff))
      end
    end)
  )
end

--- No MIR file need be open, so the server may have to be started.
local function running_server()
  local id = vim.lsp.start(vim.lsp.config.mirls, { attach = false })
  local server = id and vim.lsp.get_client_by_id(id)
  local ready = server
    and vim.wait(START_LIMIT_MS, function()
      return server.initialized or server:is_stopped()
    end)
  return ready and not server:is_stopped() and server or nil
end

function M.compile(win, flags)
  local buf = vim.api.nvim_win_get_buf(win)
  local path = vim.api.nvim_buf_get_name(buf)
  if vim.bo[buf].modified or vim.fn.filereadable(path) == 0 then
    return client.notify('write the file first')
  end
  local server = not client.missing_program() and running_server()
  if not server then
    return client.notify('the server does not start: see :checkhealth mirls')
  end
  M.cancel()
  local argument = { path = path, flags = #flags > 0 and flags or vim.g.mirls_compile_flags or { '-O2' } }
  cancel_last = client.send(
    server,
    buf,
    'compile',
    argument,
    client.or_notify(function(found)
      -- The server needs a name for it, and one beside the source might be taken.
      local folder = vim.fn.tempname()
      local output = vim.fs.joinpath(folder, vim.fn.fnamemodify(path, ':t:r') .. '.mir')
      vim.fn.mkdir(folder)
      vim.fn.writefile(diff.lines(found.text), output)
      vim.cmd('vertical rightbelow split ' .. vim.fn.fnameescape(output))
    end)
  )
end

return M
