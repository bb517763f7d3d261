-- The live diff beside the source: at once, or step by step.
local Pane = require('mirls.pane')
local client = require('mirls.client')
local diff = require('mirls.diff')

local M = {}

local details = false
local branch_mark = vim.api.nvim_create_namespace('mirls.step')

--- How diffs are asked for.
function M.tidy(extra)
  return vim.tbl_extend('error', { tidy = true, details = details }, extra or {})
end

function M.toggle_details()
  details = not details
  local pane = Pane.find('preview')
  if pane and pane.follower then
    pane.follower.extra.details = details
    pane.follower:invalidate()
  end
end

--- Returns the first row that differs.
local function draw(pane, preview, title)
  pane:set_lines(diff.lines(preview.after))
  if not preview.after:find('^%-%-%-') then
    -- The grammar does not cover dumps.
    vim.treesitter.stop(pane.buf)
  end
  local first, changed = diff.draw(pane.buf, Pane.namespace, preview, 'after', 0)
  pane:fold_all_but(changed)
  pane:set_title(first and title or title .. ': no change', preview.warning)
  return first
end

--- `command` is one that answers with a preview.
function M.open(win, command, extra)
  local pane = Pane.open('preview', client.is_ir(vim.api.nvim_win_get_buf(win)) and 'llvm' or 'mir', win)
  pane:follow(command, M.tidy(extra), function(preview)
    draw(pane, preview, preview.title)
    pane.origins = preview.origins
  end)
end

--- One that follows nothing.
function M.show(win, preview)
  local pane = Pane.open('preview', preview.languages[2], win)
  pane:reveal(draw(pane, preview, preview.title))
  pane:lapse_with(vim.api.nvim_win_get_buf(win))
end

local function mark_branch(pane, line, scroll)
  local buf = vim.api.nvim_win_get_buf(pane.source)
  pane.unmark()
  if type(line) ~= 'number' then
    return
  end
  vim.api.nvim_buf_set_extmark(buf, branch_mark, line, 0, { line_hl_group = 'MirlsHere' })
  function pane.unmark()
    return vim.api.nvim_buf_is_valid(buf) and vim.api.nvim_buf_clear_namespace(buf, branch_mark, 0, -1)
  end
  -- A window cannot scroll away from its cursor.
  if scroll then
    vim.api.nvim_win_call(pane.source, function()
      vim.cmd(('normal! %dG^'):format(line + 1))
    end)
  end
end

function M.steps(win)
  local pane = Pane.open('preview', 'mir', win)
  local found, index, shown = { steps = {} }, 1, nil
  function pane.unmark() end
  local function show(scroll)
    local step = found.steps[index]
    mark_branch(pane, step and step.line, scroll)
    if step then
      local title = ('Step %d of %d: %s'):format(index, #found.steps, step.title)
      local first = draw(pane, step, title)
      -- While the same function is being edited, the view stays where the user has put it.
      pane:reveal(title ~= shown and first or nil)
      shown = title
    elseif found['function'] then
      pane:set_lines({})
      pane:set_title('No step changes ' .. found['function'])
    end
  end
  function pane.step(by)
    if pane.follower:is_current() and not pane.is_stale and vim.api.nvim_win_is_valid(win) then
      index = math.max(1, math.min(index + by, #found.steps))
      show(true)
    end
  end
  for key, by in pairs({ [']s'] = 1, ['[s'] = -1 }) do
    pane:map(key, by > 0 and 'Next step' or 'Previous step', function()
      pane.step(by * vim.v.count1)
    end)
  end
  vim.api.nvim_create_autocmd('BufWipeout', {
    buffer = pane.buf,
    callback = function()
      pane.unmark()
    end,
  })
  pane:follow('steps', M.tidy(), function(result)
    local is_first = not found['function']
    index = result['function'] == found['function'] and math.max(1, math.min(index, #result.steps)) or 1
    found = result
    show(is_first)
  end)
end

function M.step(by)
  local pane = Pane.find('preview')
  if pane and pane.step then
    pane.step(by)
  else
    client.notify('start with :Mirls steps')
  end
end

return M
