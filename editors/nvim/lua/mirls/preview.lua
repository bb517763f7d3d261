-- The live diff beside the source: at once, or step by step.
local Pane = require('mirls.pane')
local client = require('mirls.client')
local diff = require('mirls.diff')

local M = {}

local function draw(pane, preview, title)
  pane:set_lines(diff.lines(preview.after))
  if preview.after:find('# Machine code for function ', 1, true) then
    -- The grammar does not cover dumps.
    vim.treesitter.stop(pane.buf)
  end
  local first = diff.draw(pane.buf, Pane.namespace, preview, 'after', 0)
  pane:set_title(first and title or title .. ': no change')
  -- While the same function is being edited, the view stays where the user has put it.
  if first and title ~= pane.revealed and Pane.find('preview') == pane then
    pane.revealed = title
    vim.api.nvim_win_call(pane.win, function()
      vim.fn.cursor(first + 1, 1)
      vim.cmd('normal! zz')
    end)
  end
end

--- `command` is one that answers with a preview.
function M.open(win, command, extra)
  local pane = Pane.open('preview', 'mir', win)
  pane:follow(command, extra, function(preview)
    draw(pane, preview, preview.title)
  end)
end

function M.steps(win)
  local pane = Pane.open('preview', 'mir', win)
  local found, index = { steps = {} }, 1
  function pane.step(by)
    index = math.max(1, math.min(index + by, #found.steps))
    local step = found.steps[index]
    if step then
      draw(pane, step, ('Step %d of %d: %s'):format(index, #found.steps, step.title))
    elseif found['function'] then
      pane:set_lines({})
      pane:set_title('No step changes ' .. found['function'])
    end
  end
  for key, by in pairs({ [']s'] = 1, ['[s'] = -1 }) do
    pane:map(key, by > 0 and 'Next step' or 'Previous step', function()
      pane.step(by * vim.v.count1)
    end)
  end
  pane:follow('steps', nil, function(result)
    index = result['function'] == found['function'] and index or 1
    found = result
    pane.step(0)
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
