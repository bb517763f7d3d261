-- Where the server is, and how to get it. The plugin lives in a checkout, which has the server's source.
local M = {}

local here = assert(vim.uv.fs_realpath(debug.getinfo(1, 'S').source:sub(2)))
M.CHECKOUT = vim.fn.fnamemodify(here, ':h:h:h:h:h')

local windows = vim.fn.has('win32') == 1
local venv = vim.fs.joinpath(M.CHECKOUT, '.venv')

local function in_venv(name)
  return vim.fs.joinpath(venv, windows and 'Scripts' or 'bin', name .. (windows and '.exe' or ''))
end

--- The one on PATH, or else the checkout's.
function M.default()
  local own = in_venv('mirls')
  return vim.fn.executable('mirls') == 0 and vim.fn.executable(own) == 1 and own or 'mirls'
end

--- What to do when `program` is missing or does not work.
function M.advice(program)
  if program ~= 'mirls' and program ~= in_venv('mirls') then
    return 'Correct `cmd`: see :help mirls-settings'
  elseif not vim.uv.fs_stat(vim.fs.joinpath(M.CHECKOUT, 'ir/syntax/grammar')) then
    return 'Run "pipx install ." in a checkout of mirls, or give its path: see :help mirls-settings'
  elseif program == 'mirls' and vim.fn.executable(program) == 1 then
    return 'Install that one again, or take it off PATH'
  end
  local command = ('%s -m venv --clear %s && %s install %s'):format(
    windows and 'py' or 'python3',
    vim.fn.shellescape(venv),
    vim.fn.shellescape(in_venv('pip')),
    vim.fn.shellescape(M.CHECKOUT)
  )
  return 'With Python 3.11 or later and a C compiler, run this and restart Neovim:\n' .. command
end

return M
