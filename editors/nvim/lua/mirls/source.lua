-- C, C++ and Rust files that the user has turned mirls on for.
--
-- They get a client of their own, which leaves completion, symbols and the rest to clangd or rust-analyzer.
local client = require('mirls.client')

local M = {}

local KEPT =
  { 'positionEncoding', 'textDocumentSync', 'hoverProvider', 'inlayHintProvider', 'codeActionProvider' }
local MARKERS = { '.git', 'compile_commands.json', 'compile_flags.txt', 'CMakeLists.txt', 'Cargo.toml' }
--- What was turned on or off by command: folders, and single files.
local folders, files = {}, {}

local function path_of(buf)
  return vim.fs.normalize(vim.api.nvim_buf_get_name(buf))
end

local function is_on(buf)
  local path, longest = path_of(buf), ''
  if files[path] ~= nil then
    return files[path]
  end
  local all = vim.deepcopy(folders)
  for _, folder in ipairs(vim.g.mirls_workspaces or {}) do
    folder = vim.fs.normalize(vim.fs.abspath(folder))
    all[folder] = all[folder] ~= false
  end
  for folder in pairs(all) do
    longest = #folder > #longest and vim.fs.relpath(folder, path) and folder or longest
  end
  return all[longest] or false
end

function M.on_traced(traced)
  local buf = vim.uri_to_bufnr(traced.uri)
  local headline = traced.message:match('[^\n]*')
  vim.b[buf].mirls_status = headline
  local win = vim.fn.bufwinid(buf)
  if traced.state == 'tracing' and not traced.forms and win > 0 then
    -- The function under the cursor goes first.
    client.ask(win, 'focus', nil, function() end)
  elseif traced.state == 'failed' then
    client.notify(traced.message)
  elseif traced.forms and vim.b[buf].mirls_announce then
    vim.b[buf].mirls_announce = nil
    client.notify(traced.message, vim.log.levels.INFO)
  end
  if type(traced.changed) == 'string' then
    local data = { buf = buf, changed = traced.changed }
    vim.api.nvim_exec_autocmds('User', { pattern = 'MirlsOutdated', data = data, modeline = false })
  end
  if traced.forms or traced.state == 'failed' then
    vim.api.nvim_exec_autocmds('User', { pattern = 'MirlsTraced', modeline = false })
  end
end

local function config()
  local own = vim.lsp.config.mirls
  return vim.tbl_extend('force', own, {
    name = client.SOURCE,
    on_init = function(server)
      local offered = server.server_capabilities
      server.server_capabilities = {}
      for _, name in ipairs(KEPT) do
        server.server_capabilities[name] = offered[name]
      end
    end,
  })
end

--- Attaches or detaches, as the user has chosen.
function M.sync(buf)
  local wanted = client.is_source(buf) and is_on(buf)
  if client.is_ir(buf) then
    vim.b[buf].mirls_status = wanted and vim.b[buf].mirls_status or nil
    return require('mirls.ir').trace(buf, wanted)
  end
  local attached = vim.lsp.get_clients({ name = client.SOURCE, bufnr = buf, _uninitialized = true })[1]
  if wanted and not attached then
    client.warn_if_missing()
    if not client.missing_program() then
      vim.lsp.start(config(), { bufnr = buf })
    end
  elseif attached and not wanted then
    vim.lsp.buf_detach_client(buf, attached.id)
    vim.b[buf].mirls_status = nil
  end
end

--- The choice for a file goes with it, and is not left to a new file of the old name.
function M.renamed(buf, old_name)
  local old = vim.fs.normalize(old_name)
  files[old], files[path_of(buf)] = nil, files[old]
end

--- Any header may be included by a file that is traced.
function M.saved(buf)
  local server = vim.lsp.get_clients({ name = client.SOURCE })[1]
  if server and not server.attached_buffers[buf] then
    server:notify('textDocument/didSave', { textDocument = { uri = vim.uri_from_bufnr(buf) } })
  end
end

--- `scope` is nil for the window's file, or 'workspace'.
function M.turn(win, scope, on)
  local buf = vim.api.nvim_win_get_buf(win)
  if scope and scope ~= 'workspace' then
    return client.notify("the only word that may follow is 'workspace'")
  elseif not client.is_source(buf) then
    return client.notify('this is not a C, C++, Rust or LLVM IR file')
  elseif scope then
    folders[vim.fs.root(buf, MARKERS) or vim.fs.dirname(path_of(buf))], files = on, {}
  else
    files[path_of(buf)] = on
  end
  vim.b[buf].mirls_announce = on or nil
  -- The others are attached as they are entered.
  for _, other in ipairs(on and { buf } or vim.api.nvim_list_bufs()) do
    if on or client.attached(other) and client.is_source(other) then
      M.sync(other)
    end
  end
end

--- To ask about a file is to turn it on.
function M.with_server(win, action)
  local buf = vim.api.nvim_win_get_buf(win)
  if not is_on(buf) then
    M.turn(win, nil, true)
  end
  M.sync(buf)
  client.when_attached(buf, action)
end

function M.trace(win, words)
  client.ask(win, 'trace', { cargo = words[1] == 'cargo' }, client.or_notify(function() end))
end

return M
