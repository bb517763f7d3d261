-- :checkhealth mirls
local client = require('mirls.client')

local M = {}

local function check_server()
  local missing = client.missing_program()
  if missing then
    return vim.health.error(('"%s" was not found'):format(missing), client.INSTALL)
  end
  local cmd = vim.lsp.config.mirls.cmd
  local serve = type(cmd) == 'table' and vim.fn.index(cmd, 'serve') or -1
  if serve < 0 then
    return vim.health.info('The server is started by a command of your own')
  end
  local result = vim.system(vim.list_extend(vim.list_slice(cmd, 1, serve), { '--version' })):wait(30000)
  if result.code == 0 then
    vim.health.ok(('%s at %s'):format(vim.trim(result.stdout), vim.fn.exepath(cmd[1])))
  else
    vim.health.error(('%s does not run: %s'):format(cmd[1], result.stderr or ''), client.INSTALL)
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
  check_tool('clang', ':Mirls compile needs')
end

return M
