-- The server's commands, as in docs/protocol.md.
local M = {}

--- The name of the client for C, C++ and Rust.
M.SOURCE = 'mirls-source'

function M.notify(message, level)
  vim.notify('mirls: ' .. message, level or vim.log.levels.WARN)
end

--- The program that the configuration names, if it cannot be run.
function M.missing_program()
  local cmd = vim.lsp.config.mirls.cmd
  return type(cmd) == 'table' and vim.fn.executable(cmd[1]) == 0 and cmd[1] or nil
end

function M.warn_if_missing()
  local program = M.missing_program()
  if program then
    local advice = require('mirls.program').advice(program)
    vim.notify_once(('mirls: "%s" was not found. %s'):format(program, advice), vim.log.levels.WARN)
  end
end

--- A server that ends at once leaves nothing else to see.
function M.report_exit(status, signal, id)
  local server = vim.lsp.get_client_by_id(id)
  if server and not server.initialized and signal == 0 then
    vim.schedule(function()
      M.notify(('the server exited with status %d before it answered: see :checkhealth mirls'):format(status))
    end)
  end
end

--- Whether the buffer is MIR that the server should know, rather than a preview.
function M.is_mir(buf)
  return vim.bo[buf].filetype == 'mir' and vim.bo[buf].buftype == ''
end

function M.is_ir(buf)
  return vim.bo[buf].filetype == 'llvm' and vim.bo[buf].buftype == ''
end

function M.is_source(buf)
  local known = vim.list_contains({ 'c', 'cpp', 'rust', 'llvm' }, vim.bo[buf].filetype)
  return known and vim.api.nvim_buf_get_name(buf) ~= '' and vim.bo[buf].buftype == ''
end

---@return vim.lsp.Client?
function M.attached(buf)
  local name = M.is_source(buf) and not M.is_ir(buf) and M.SOURCE or 'mirls'
  return vim.lsp.get_clients({ name = name, bufnr = buf })[1]
end

function M.when_attached(buf, action)
  if M.attached(buf) then
    return action()
  end
  vim.api.nvim_create_autocmd('LspAttach', {
    buffer = buf,
    callback = function()
      if M.attached(buf) then
        vim.schedule(action)
        return true
      end
    end,
  })
end

--- The argument that picks the function, or the condition, under a window's cursor.
function M.place(win, extra)
  local server = M.attached(vim.api.nvim_win_get_buf(win))
  local at = vim.lsp.util.make_position_params(win, server and server.offset_encoding or 'utf-8')
  return vim.tbl_extend('error', { uri = at.textDocument.uri }, at.position, extra or {})
end

--- Calls `done(result, message)`, unless the function that it returns is called first.
function M.send(client, buf, name, argument, done)
  local waiting = true
  local params = { command = 'mirls.' .. name, arguments = { argument } }
  local sent, id = client:request('workspace/executeCommand', params, function(err, result)
    if waiting then
      waiting = false
      done(not err and (result or {}) or nil, err and err.message)
    end
  end, buf)
  if not sent then
    done(nil, 'the server has stopped')
  end
  return function()
    if sent and waiting then
      waiting = false
      client:cancel_request(id)
    end
  end
end

--- Like `send`, about the function under the window's cursor.
function M.ask(win, name, extra, done)
  local buf = vim.api.nvim_win_get_buf(win)
  local client = M.attached(buf)
  if client then
    return M.send(client, buf, name, M.place(win, extra), done)
  end
  done(nil, 'no server is attached to this buffer: see :checkhealth mirls')
  return function() end
end

--- A `done` that shows errors, and passes only results on.
function M.or_notify(on_result)
  return function(result, message)
    if result then
      on_result(result)
    else
      M.notify(message, vim.log.levels.ERROR)
    end
  end
end

return M
