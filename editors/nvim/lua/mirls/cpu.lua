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

local function send(buf, cpu, done)
  local server = client.attached(buf)
  if not server then
    return client.notify('no server is attached to this buffer: see :checkhealth mirls')
  end
  local argument = { uri = vim.uri_from_bufnr(buf), options = cpu == OWN and {} or { '-force-cpu=' .. cpu } }
  client.send(
    server,
    buf,
    'setOptions',
    argument,
    client.or_notify(function()
      vim.b[buf].mirls_cpu = cpu ~= OWN and cpu or nil
      vim.api.nvim_exec_autocmds('User', { pattern = 'MirlsOptionsChanged', modeline = false })
      done()
    end)
  )
end

--- After the file has been opened in a server, which knows nothing of the choice.
function M.restore(uri)
  local buf = vim.uri_to_bufnr(uri)
  if vim.b[buf].mirls_cpu and client.attached(buf) then
    send(buf, vim.b[buf].mirls_cpu, function() end)
  end
end

local function force(win, cpu)
  send(vim.api.nvim_win_get_buf(win), cpu, function()
    client.ask(win, 'target', nil, function(target)
      local is_own = cpu == OWN or target and target.cpu == target.ownCpu
      client.notify(is_own and "on the file's own CPU" or 'trying ' .. cpu, vim.log.levels.INFO)
    end)
  end)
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
