if vim.b.did_ftplugin then
  return
end
vim.b.did_ftplugin = true

vim.cmd('setlocal expandtab shiftwidth=2 comments=:#,:; commentstring=#\\ %s')
vim.b.undo_ftplugin = 'setlocal expandtab< shiftwidth< comments< commentstring<'
  .. ' | call v:lua.vim.treesitter.stop() | execute "autocmd! mirls.comments * <buffer>"'

local buf = vim.api.nvim_get_current_buf()
local is_dump = require('mirls.dump').is_dump(buf)

-- YAML's comments start with `#`, those in a body or the module with `;`.
local function in_code()
  local top = vim.fn.search([[^\S]], 'bcnW')
  local key = vim.fn.getline(top)
  return is_dump or top < vim.fn.line('.') and (key:find('^body:') or key:find('^%-%-%-%s+|'))
end

vim.api.nvim_create_autocmd({ 'CursorMoved', 'ModeChanged' }, {
  group = vim.api.nvim_create_augroup('mirls.comments', { clear = false }),
  buffer = buf,
  callback = function()
    vim.bo.commentstring = in_code() and '; %s' or '# %s'
  end,
})

-- Physical registers, which would otherwise look like virtual ones.
vim.api.nvim_set_hl(
  0,
  '@lsp.typemod.variable.defaultLibrary.mir',
  { link = '@variable.builtin', default = true }
)

-- The grammar does not cover dumps.
if not is_dump then
  require('mirls.parser').start(buf)
end
if vim.bo.buftype == '' then
  require('mirls.client').warn_if_missing()
end
