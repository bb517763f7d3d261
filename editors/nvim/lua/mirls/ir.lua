-- What the server has to be told about a buffer of LLVM IR.
local client = require('mirls.client')

local M = {}

--- A server for every language, such as a spelling checker, is no rival.
local function edits_ir(other)
  local can = other.server_capabilities or {}
  return other.name ~= 'mirls' and (can.definitionProvider or can.documentSymbolProvider) and true or false
end

local function tell(buf, command, argument)
  local server = client.attached(buf)
  if server then
    argument.uri = vim.uri_from_bufnr(buf)
    client.send(server, buf, command, argument, function() end)
  end
end

--- Starts or stops the trace through llc, for which other sources get a client of their own.
function M.trace(buf, wanted)
  local server = client.attached(buf)
  local state = wanted and server and server.id or nil
  if state ~= vim.b[buf].mirls_traced_by then
    vim.b[buf].mirls_traced_by = state
    tell(buf, 'trace', { stop = not wanted })
  end
end

--- Leaves errors, navigation and completion to another server. `leaving` is the id of one that detaches.
function M.clients_changed(buf, leaving)
  local server = client.attached(buf)
  if not server or server.id == leaving then
    vim.b[buf].mirls_traced_by, vim.b[buf].mirls_has_rival = nil, nil
    return
  end
  local present = vim.iter(vim.lsp.get_clients({ bufnr = buf })):any(function(other)
    return other.id ~= leaving and edits_ir(other)
  end)
  if present ~= (vim.b[buf].mirls_has_rival or false) then
    vim.b[buf].mirls_has_rival = present
    tell(buf, 'otherServer', { present = present })
  end
  if vim.g.mirls_workspaces or package.loaded['mirls.source'] then
    require('mirls.source').sync(buf)
  end
end

return M
