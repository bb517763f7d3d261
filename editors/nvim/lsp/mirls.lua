local client = require('mirls.client')

---@type vim.lsp.Config
return {
  cmd = { require('mirls.program').default(), 'serve' },
  filetypes = { 'mir', 'llvm' },
  capabilities = { experimental = { mirlsTracesOnRequest = true } },
  handlers = {
    ['$/mirls/traced'] = function(_, traced)
      require('mirls.source').on_traced(traced)
    end,
  },
  on_exit = client.report_exit,
  commands = {
    -- The code lens. The server's own answer would be a diff that does not follow edits.
    ['mirls.openPreview'] = function(command)
      vim.api.nvim_win_set_cursor(0, { command.arguments[1].line + 1, 0 })
      require('mirls.commands').run({ 'preview' })
    end,
    ['mirls.openTest'] = function(command, context)
      require('mirls.llc').make_test(context.bufnr, command.arguments[1])
    end,
  },
}
