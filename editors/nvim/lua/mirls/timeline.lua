-- The passes that touched the condition under the cursor.
local Pane = require('mirls.pane')
local client = require('mirls.client')
local preview = require('mirls.preview')

local M = {}

local HEIGHT = 12

local function lay_out(timelines)
  local rows = {}
  for number, timeline in ipairs(timelines) do
    table.insert(rows, { text = timeline.title, group = 'Title' })
    for index, step in ipairs(timeline.steps) do
      local notes = (step.decides and ', decided here' or '') .. (step.hasMir and '  [MIR]' or '')
      table.insert(rows, {
        text = ('  %s %-28s %s%s'):format(step.decides and '●' or '○', step.pass, step.form, notes),
        group = step.decides and 'MirlsNearMiss' or nil,
        step = { timeline = number - 1, step = index - 1 },
      })
    end
  end
  return rows
end

function M.open(win)
  local buf = vim.api.nvim_win_get_buf(win)
  local place = client.place(win, { version = vim.lsp.util.buf_versions[buf] })
  local function about(pane, rows, command, on_result)
    return function()
      local row = rows[vim.api.nvim_win_get_cursor(pane.win)[1]]
      local server = client.attached(buf)
      if row.step and server and vim.api.nvim_win_is_valid(win) then
        local argument = vim.tbl_extend('error', place, row.step, preview.tidy())
        client.send(server, buf, command, argument, client.or_notify(on_result))
      end
    end
  end
  client.ask(
    win,
    'timeline',
    nil,
    client.or_notify(function(found)
      if not vim.api.nvim_win_is_valid(win) then
        return
      end
      local rows = lay_out(found.timelines)
      local pane = Pane.open('timeline', 'mirls-timeline', win, math.min(#rows + 1, HEIGHT))
      pane:set_title('<CR>: what the pass changed    m: the MIR before it    q: close')
      pane:set_lines(vim.tbl_map(function(row)
        return row.text
      end, rows))
      for index, row in ipairs(rows) do
        vim.api.nvim_buf_set_extmark(
          pane.buf,
          Pane.namespace,
          index - 1,
          0,
          { end_col = #row.text, hl_group = row.group }
        )
      end
      pane:lapse_with(buf)
      pane:map(
        '<CR>',
        'Show what the pass changed',
        about(pane, rows, 'passDiff', function(changed)
          preview.show(win, changed)
        end)
      )
      pane:map(
        'm',
        'Open the MIR before the pass',
        about(pane, rows, 'passMir', function(mir)
          if type(mir.text) == 'string' then
            return require('mirls.compiled').show(win, buf, mir.name, mir.text, mir.line)
          end
          vim.api.nvim_set_current_win(win)
          vim.cmd(('normal! %dG^'):format(mir.line + 1))
        end)
      )
      vim.api.nvim_set_current_win(pane.win)
      vim.fn.search('●')
    end)
  )
end

return M
