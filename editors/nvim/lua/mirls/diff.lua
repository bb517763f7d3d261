-- Draws a difference on the buffer that holds one of its sides. The other side's lines are virtual.
local M = {}

local diff = vim.text.diff or vim.diff
local ADDED = { sign = '+', text = 'MirlsAdded', mark = 'Added' }
local REMOVED = { sign = '-', text = 'MirlsRemoved', mark = 'Removed' }

function M.lines(text)
  return vim.split((text:gsub('\r?\n$', '')), '\r?\n')
end

-- Signs go in the first column of the text, since virtual lines have no sign column.
local function mark_real(buf, namespace, first, count, style)
  for index, line in ipairs(vim.api.nvim_buf_get_lines(buf, first, first + count, false)) do
    vim.api.nvim_buf_set_extmark(buf, namespace, first + index - 1, 0, {
      line_hl_group = style.text,
      virt_text = { { style.sign, { style.text, style.mark } } },
      virt_text_pos = line:find('^%S') and 'inline' or 'overlay',
    })
  end
end

--- Before the row `row`, counting from 0.
local function add_virtual(buf, namespace, row, lines, style)
  local virtual = vim.tbl_map(function(line)
    local padded = line:gsub('^ ', '') .. (' '):rep(vim.o.columns)
    return { { style.sign, { style.text, style.mark } }, { padded, style.text } }
  end, lines)
  local options = { virt_lines = virtual, virt_lines_above = row == 0, strict = false }
  vim.api.nvim_buf_set_extmark(buf, namespace, math.max(row - 1, 0), 0, options)
end

--- The buffer holds `preview[side]` from the row `offset`. Returns the first row that differs, and all of them.
---@param side 'before'|'after'
function M.draw(buf, namespace, preview, side, offset)
  local before, after = M.lines(preview.before), M.lines(preview.after)
  local hunks = diff(table.concat(before, '\n') .. '\n', table.concat(after, '\n') .. '\n', {
    result_type = 'indices',
    algorithm = 'minimal',
  })
  local first, changed = nil, {}
  for _, hunk in ipairs(hunks) do
    local old, removed, new, added = unpack(hunk)
    -- An empty side of a hunk names the line before it.
    old, new = old - math.min(removed, 1), new - math.min(added, 1)
    if side == 'before' then
      mark_real(buf, namespace, offset + old, removed, REMOVED)
      add_virtual(buf, namespace, offset + old + removed, vim.list_slice(after, new + 1, new + added), ADDED)
    else
      add_virtual(buf, namespace, offset + new, vim.list_slice(before, old + 1, old + removed), REMOVED)
      mark_real(buf, namespace, offset + new, added, ADDED)
    end
    first = first or offset + (side == 'before' and old or new)
    for row = offset + new, offset + new + math.max(added, 1) - 1 do
      changed[row] = true
    end
  end
  return first, changed
end

return M
