-- The user's own llc and clang.
local Pane = require('mirls.pane')
local client = require('mirls.client')
local compiled = require('mirls.compiled')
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
    pane:set_title(found.title)
    pane:set_lines(diff.lines(found.text))
    pane.origins = found.origins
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
        pane:lapse_with(vim.api.nvim_win_get_buf(win))
      elseif Pane.find('verify') then
        Pane.find('verify'):close()
      end
    end)
  )
end

--- In a new buffer beside the file's, which is not written until the user says so.
function M.make_test(buf, place)
  M.cancel()
  cancel_last = client.send(
    client.attached(buf),
    buf,
    'makeTest',
    place,
    client.or_notify(function(test)
      local stem, number, path = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buf), ':r'), 0, nil
      repeat
        number = number + 1
        path = ('%s-test%d.mir'):format(stem, number)
      until vim.fn.bufexists(path) == 0 and not vim.uv.fs_stat(path)
      vim.cmd('vertical rightbelow split ' .. vim.fn.fnameescape(path))
      vim.api.nvim_buf_set_lines(0, 0, -1, false, diff.lines(test.text))
      if test.warning ~= '' then
        client.notify(test.warning)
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
  -- A file that is traced has its project's flags.
  local traced = #flags == 0 and client.is_source(buf) and client.attached(buf)
  local server = traced or not client.missing_program() and running_server()
  if not server then
    return client.notify('the server does not start: see :checkhealth mirls')
  end
  M.cancel()
  local argument = { path = path, flags = #flags > 0 and flags or vim.g.mirls_compile_flags or { '-O2' } }
  argument.flags = not traced and argument.flags or nil
  cancel_last = client.send(server, buf, 'compile', argument, function(found, message)
    if found then
      compiled.show(win, buf, vim.fs.basename(path), found.text)
    else
      compiled.lapse(buf, 'did not compile')
      client.notify(message, vim.log.levels.ERROR)
    end
  end)
end

return M
