---@type vim.lsp.Config
return {
  cmd = { 'mirls', 'serve' },
  filetypes = { 'mir' },
  commands = {
    -- The code lens. The server's own answer would be a diff that does not follow edits.
    ['mirls.openPreview'] = function(command)
      vim.api.nvim_win_set_cursor(0, { command.arguments[1].line + 1, 0 })
      require('mirls.commands').run({ 'preview' })
    end,
  },
}
