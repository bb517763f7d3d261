-- MIR that was compiled from a source file: a real file, which follows the source's cursor.
local client = require('mirls.client')
local diff = require('mirls.diff')

local M = {}

--- By path: the source's buffer, and the lines as they were written.
local results = {}
local folders = {}
local group = vim.api.nvim_create_augroup('mirls.compiled', {})

local function set_banner(buf, text)
  vim.b[buf].mirls_lapse = text
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    vim.wo[win][0].winbar = text and '%#WarningMsg# %{b:mirls_lapse}%<' or ''
  end
end

local function buffers_of(source)
  return vim.tbl_filter(function(buf)
    local result = results[vim.api.nvim_buf_get_name(buf)]
    return result ~= nil and result.source == source
  end, vim.api.nvim_list_bufs())
end

--- Marks what came from this buffer as out of date. `why` follows the name of the `culprit`, or its own.
function M.lapse(source, why, culprit)
  culprit = culprit or vim.fs.basename(vim.api.nvim_buf_get_name(source))
  for _, buf in ipairs(buffers_of(source)) do
    set_banner(buf, ('Out of date: %s %s'):format(culprit, why))
  end
end

vim.api.nvim_create_autocmd('User', {
  group = group,
  pattern = 'MirlsOutdated',
  callback = function(event)
    M.lapse(event.data.buf, 'has changed', event.data.changed)
  end,
})

local function move(win, line)
  if type(line) == 'number' and vim.api.nvim_win_is_valid(win) then
    vim.api.nvim_win_call(win, function()
      if vim.fn.line('.') ~= line + 1 then
        vim.cmd(('keepjumps normal! %dG^zz'):format(line + 1))
      end
    end)
  end
end

local cancel = function() end

local function follow(from, win)
  local wanted = {
    path = vim.api.nvim_buf_get_name(vim.api.nvim_win_get_buf(from)),
    sourceLine = vim.api.nvim_win_get_cursor(from)[1] - 1,
  }
  cancel()
  cancel = client.ask(win, 'locate', wanted, function(found)
    move(win, found and found.line)
  end)
end

local function watch(source)
  vim.api.nvim_clear_autocmds({ group = group, buffer = source })
  local tick = vim.b[source].changedtick
  vim.api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, {
    group = group,
    buffer = source,
    callback = function()
      if vim.bo[source].modified and vim.b[source].changedtick ~= tick then
        M.lapse(source, 'has changed')
      end
    end,
  })
  vim.api.nvim_create_autocmd('BufUnload', {
    group = group,
    buffer = source,
    callback = function()
      M.lapse(source, 'was closed or read again')
    end,
  })
  vim.api.nvim_create_autocmd('CursorMoved', {
    group = group,
    buffer = source,
    callback = function()
      for _, buf in ipairs(buffers_of(source)) do
        if not vim.b[buf].mirls_lapse and vim.fn.bufwinid(buf) > 0 then
          return follow(vim.api.nvim_get_current_win(), vim.fn.bufwinid(buf))
        end
      end
    end,
  })
end

--- That of the last result of this name, unless the user has edited it.
local function free_path(source, name)
  -- The server needs a name for it, and one beside the source might be taken.
  folders[source] = folders[source] or vim.fn.tempname()
  vim.fn.mkdir(folders[source], 'p')
  for number = 1, math.huge do
    local file = name .. (number > 1 and '.' .. number or '') .. '.mir'
    local path = vim.fs.joinpath(vim.uv.fs_realpath(folders[source]), file)
    local loaded = vim.fn.bufloaded(path) == 1 and vim.fn.getbufline(vim.fn.bufadd(path), 1, '$')
    if not results[path] or vim.deep_equal(loaded or vim.fn.readfile(path), results[path].lines) then
      return path
    end
  end
end

--- Beside the window `from`. Without a line, it opens at the code of that window's cursor.
function M.show(from, source, name, text, line)
  local path, lines = free_path(source, name), diff.lines(text)
  local buf = vim.fn.bufadd(path)
  if vim.api.nvim_buf_is_loaded(buf) then
    vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
    vim.api.nvim_buf_call(buf, function()
      vim.cmd('silent write!')
    end)
  else
    vim.fn.writefile(lines, path)
  end
  vim.bo[buf].buflisted = true
  results[path] = { source = source, lines = lines }
  from = vim.api.nvim_win_is_valid(from) and from or vim.api.nvim_get_current_win()
  if vim.fn.bufwinid(buf) > 0 then
    vim.api.nvim_set_current_win(vim.fn.bufwinid(buf))
  else
    vim.api.nvim_open_win(buf, true, { split = 'right', win = from })
  end
  set_banner(buf, nil)
  watch(source)
  local win = vim.api.nvim_get_current_win()
  if line then
    return move(win, line)
  end
  client.when_attached(buf, function()
    if vim.api.nvim_win_is_valid(from) and vim.api.nvim_win_is_valid(win) then
      follow(from, win)
    end
  end)
end

return M
