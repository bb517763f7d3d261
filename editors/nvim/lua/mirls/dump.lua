local M = {}

local FIRST_LINE =
  vim.regex([[\v^([#;] )?\*\*\* IR Dump (After|Before|At Start) |^# Machine code for function ]])

--- Whether the buffer holds the output of llc's -print-after-all or the like.
function M.is_dump(buf)
  return FIRST_LINE:match_str(vim.api.nvim_buf_get_lines(buf, 0, 1, false)[1] or '') ~= nil
end

return M
