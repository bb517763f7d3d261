-- A buffer that gets another name, by `:saveas`, `:file` or a file manager.
--
-- Neovim tells a server only at the next write, and until then asks about a file that the server does not have.
local client = require('mirls.client')

local M = {}

--- Before the name changes. The servers close the old file, and open the new one once it has been written.
function M.follow(buf)
  local old_name = vim.api.nvim_buf_get_name(buf)
  local servers = vim.tbl_filter(function(server)
    return server.name == 'mirls' or server.name == client.SOURCE
  end, vim.lsp.get_clients({ bufnr = buf }))
  for _, server in ipairs(servers) do
    vim.lsp.buf_detach_client(buf, server.id)
  end
  local source = package.loaded['mirls.source']
  vim.api.nvim_create_autocmd('BufFilePost', {
    buffer = buf,
    once = true,
    callback = function()
      if source then
        source.renamed(buf, old_name)
      end
      vim.schedule(function()
        for _, server in ipairs(vim.api.nvim_buf_is_loaded(buf) and servers or {}) do
          if server.name == client.SOURCE then
            source.sync(buf)
          elseif not server:is_stopped() then
            vim.lsp.buf_attach_client(buf, server.id)
          end
        end
      end)
    end,
  })
end

return M
