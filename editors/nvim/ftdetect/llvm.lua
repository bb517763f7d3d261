-- Neovim goes by the first line alone, and takes a `.ll` that starts with `define` for lex or LifeLines.
local function is_ir(line)
  return line:find('^define .*@') or line:find('^declare .*@') or line:find('^@[%w_."]+ = ')
end

vim.filetype.add({
  pattern = {
    ['.*%.ll'] = {
      function(_, buf)
        local is_module = buf and buf > 0 and not require('mirls.dump').is_dump(buf)
        return is_module and vim.iter(vim.api.nvim_buf_get_lines(buf, 0, 200, false)):any(is_ir) and 'llvm' or nil
      end,
      { priority = 1 },
    },
  },
})
