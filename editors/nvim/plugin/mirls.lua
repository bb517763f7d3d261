if vim.g.loaded_mirls then
  return
end
vim.g.loaded_mirls = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('mirls needs Neovim 0.11 or later', vim.log.levels.WARN)
  return
end

vim.lsp.enable('mirls')

local group = vim.api.nvim_create_augroup('mirls', {})

-- Nothing is loaded, let alone started, until some source file or workspace is turned on.
vim.api.nvim_create_autocmd({ 'FileType', 'BufEnter', 'BufWritePost' }, {
  group = group,
  callback = function(event)
    local is_used = vim.g.mirls_workspaces or package.loaded['mirls.source']
    if not (is_used and require('mirls.client').is_source(event.buf)) then
      return
    elseif event.event == 'BufWritePost' then
      require('mirls.source').saved(event.buf)
    elseif vim.fn.bufwinid(event.buf) > 0 then
      require('mirls.source').sync(event.buf)
    end
  end,
})

vim.api.nvim_create_autocmd('BufFilePre', {
  group = group,
  callback = function(event)
    -- `:saveas` also gives the old name to a new buffer, which is not loaded.
    if package.loaded['mirls.client'] and vim.api.nvim_buf_is_loaded(event.buf) then
      require('mirls.rename').follow(event.buf)
    end
  end,
})

-- The server forgets a file's CPU when it closes, as it also does when the buffer is read again.
vim.api.nvim_create_autocmd('LspNotify', {
  group = group,
  callback = function(event)
    if event.data.method == 'textDocument/didOpen' and package.loaded['mirls.cpu'] then
      require('mirls.cpu').restore(event.data.params.textDocument.uri)
    end
  end,
})

vim.api.nvim_create_autocmd({ 'LspAttach', 'LspDetach' }, {
  group = group,
  callback = function(event)
    if vim.bo[event.buf].filetype == 'llvm' then
      require('mirls.ir').clients_changed(event.buf, event.event == 'LspDetach' and event.data.client_id)
    end
  end,
})

vim.api.nvim_create_user_command('Mirls', function(call)
  require('mirls.commands').run(call.fargs)
end, {
  nargs = '+',
  desc = 'Explain LLVM Machine IR',
  complete = function(lead, line, column)
    return require('mirls.commands').complete(lead, line:sub(1, column))
  end,
})
