-- :checkhealth mirls
local advice = require('mirls.program').advice
local client = require('mirls.client')

local M = {}

local function check_server()
  local missing = client.missing_program()
  if missing then
    return vim.health.error(('"%s" was not found'):format(missing), advice(missing))
  end
  local cmd = vim.lsp.config.mirls.cmd
  if type(cmd) ~= 'table' then
    return vim.health.info('The server is started by a function of your own')
  end
  -- A program may run, and even print a version, and still be no server.
  local hello = vim.json.encode({
    jsonrpc = '2.0',
    id = 1,
    method = 'initialize',
    params = { capabilities = vim.empty_dict() },
  })
  local result =
    vim.system(cmd, { stdin = ('Content-Length: %d\r\n\r\n%s'):format(#hello, hello) }):wait(60000)
  local is_json, answer = pcall(vim.json.decode, (result.stdout or ''):match('{.*}') or '')
  local info = is_json and vim.tbl_get(answer, 'result', 'serverInfo')
  if info then
    vim.health.ok(('%s %s at %s'):format(info.name, info.version, vim.fn.exepath(cmd[1])))
  else
    local said = vim.trim(result.stderr or ''):match('[^\n]*$')
    local problem = ('%s exited with status %d and no answer. %s'):format(cmd[1], result.code, said)
    vim.health.error(vim.trim(problem), advice(cmd[1]))
  end
end

local function check_tool(name, purpose)
  local settings = vim.lsp.config.mirls.settings or {}
  local given = (settings.mirls or settings)[name] or ''
  local found = vim.tbl_filter(function(program)
    return program == name or program:find('^' .. name .. '%-%d+$')
  end, vim.fn.getcompletion(name, 'shellcmd'))
  if given ~= '' and vim.fn.executable(given) == 0 then
    vim.health.warn(('The setting `%s` names "%s", which cannot be run'):format(name, given))
  elseif given ~= '' or #found > 0 then
    vim.health.ok(('%s: %s'):format(name, given ~= '' and given or table.concat(found, ', ')))
  else
    vim.health.info(('No %s on PATH. Only %s it.'):format(name, purpose))
  end
end

function M.check()
  vim.health.start('mirls')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('Neovim 0.11 or later is needed')
  end
  check_server()
  local loaded, problem = require('mirls.parser').load()
  if loaded then
    vim.health.ok('The tree-sitter parser is built')
  else
    vim.health.info(('No tree-sitter parser (%s). It is optional: run :Mirls build-parser'):format(problem))
  end
  check_tool('llc', ':Mirls llc, assembly, verify and compile need')
  check_tool('clang', 'C and C++ files need')
  check_tool('rustc', 'Rust files need')
end

return M
