-- Trying another CPU, without changing the file.
local client = require('mirls.client')

local M = {}

local OWN = 'default'

local function choices(target)
  local others = vim.tbl_filter(function(cpu)
    return not vim.list_contains(target.suggestedCpus, cpu)
  end, target.cpus)
  return vim.iter({ { OWN }, target.suggestedCpus, others }):flatten():totable()
end

local function force(win, cpu)
  local options = cpu == OWN and {} or { '-force-cpu=' .. cpu }
  client.ask(
    win,
    'setOptions',
    { options = options },
    client.or_notify(function()
      vim.api.nvim_exec_autocmds('User', { pattern = 'MirlsOptionsChanged', modeline = false })
      client.notify(cpu == OWN and "back on the file's own CPU" or 'trying ' .. cpu, vim.log.levels.INFO)
    end)
  )
end

function M.pick(win, cpu)
  if cpu == OWN then
    return force(win, cpu)
  end
  client.ask(
    win,
    'target',
    nil,
    client.or_notify(function(target)
      if #target.cpus == 0 then
        client.notify(target.error or 'the file names no target')
      elseif not cpu then
        local prompt = ('CPU for %s (now %s)'):format(target.triple, target.cpu or 'generic')
        vim.ui.select(choices(target), { prompt = prompt }, function(choice)
          return choice and force(win, choice)
        end)
      elseif vim.list_contains(target.cpus, cpu) then
        force(win, cpu)
      else
        client.notify(("%s has no CPU '%s'"):format(target.triple, cpu))
      end
    end)
  )
end

function M.names(win)
  local names
  client.ask(win, 'target', nil, function(target)
    names = target and choices(target) or {}
  end)
  vim.wait(2000, function()
    return names ~= nil
  end)
  return names or {}
end

return M
