-- Near misses in the quickfix list.
local client = require('mirls.client')

local M = {}

function M.near_misses(win)
  local buf = vim.api.nvim_win_get_buf(win)
  client.ask(
    win,
    'explain',
    { whatIf = true },
    client.or_notify(function(file)
      local items = {}
      for _, found in ipairs(file.functions) do
        for _, branch in ipairs(found.branches) do
          if branch.near_miss then
            local text = ('%s: %s.'):format(found.name, branch.summary)
            for _, change in ipairs(branch.what_if) do
              text = text .. ' ' .. change.message
            end
            local runs = type(branch.profile) == 'table' and tonumber(branch.profile.runs) or 0
            table.insert(items, { bufnr = buf, lnum = branch.line, text = text, runs = runs })
          end
        end
      end
      -- With a profile, those that run most often come first.
      table.sort(items, function(a, b)
        return a.runs > b.runs or a.runs == b.runs and a.lnum < b.lnum
      end)
      vim.fn.setqflist({}, ' ', { title = 'mirls: near misses', items = items })
      vim.cmd('botright cwindow')
      if #items == 0 then
        client.notify('no near misses', vim.log.levels.INFO)
      end
    end)
  )
end

return M
