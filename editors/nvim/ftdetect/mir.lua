local function is_llvm(lines)
  for _, line in ipairs(lines) do
    if line:find('^%-%-%-') or line:find('^name:') or line:find('^body:') or line:find('^#%s*RUN:') then
      return true
    elseif line:find('^[^#%s]') and not line:find('^%w+:') then
      return false -- Rust's MIR starts with `//` or `fn`.
    end
  end
  return true -- A new file, or a long preamble of comments.
end

vim.filetype.add({
  extension = {
    mir = function(_, buf)
      return is_llvm(buf and buf > 0 and vim.api.nvim_buf_get_lines(buf, 0, 200, false) or {}) and 'mir'
        or nil
    end,
  },
  pattern = {
    -- llc's dumps have any name. Other plugins take the key '.*'.
    ['.+'] = function(_, buf)
      return buf and buf > 0 and require('mirls.dump').is_dump(buf) and 'mir' or nil
    end,
  },
})
