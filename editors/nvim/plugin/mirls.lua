if vim.g.loaded_mirls then
  return
end
vim.g.loaded_mirls = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('mirls needs Neovim 0.11 or later', vim.log.levels.WARN)
  return
end

vim.lsp.enable('mirls')

vim.api.nvim_create_user_command('Mirls', function(call)
  require('mirls.commands').run(call.fargs)
end, {
  nargs = '+',
  desc = 'Explain LLVM Machine IR',
  complete = function(lead, line, column)
    return require('mirls.commands').complete(lead, line:sub(1, column))
  end,
})
