-- The tree-sitter parser, which is optional and built from the checkout.
local client = require('mirls.client')

local M = {}

local function library()
  return vim.fs.joinpath(vim.fn.stdpath('data'), 'mirls', 'mir.so')
end

--- Whether there is a parser, ours or one on 'runtimepath', and else why not.
function M.load()
  local path = vim.uv.fs_stat(library()) and library() or nil
  local ok, problem = pcall(function()
    if not vim.treesitter.language.add('mir', { path = path }) then
      error('it is not built', 0)
    end
    vim.treesitter.query.get('mir', 'highlights') -- Fails on a parser that is older than the queries.
  end)
  return ok, problem
end

function M.start(buf)
  if M.load() then
    vim.treesitter.start(buf, 'mir')
  end
end

function M.build()
  local sources = vim.fs.joinpath(require('mirls.program').CHECKOUT, 'ir/syntax/grammar/src')
  local compiler = vim.split(vim.env.CC or 'cc', ' ', { trimempty = true })
  if not vim.uv.fs_stat(sources) then
    return client.notify('the grammar is not at ' .. sources .. ': use the plugin from a whole checkout')
  elseif vim.fn.executable(compiler[1] or '') == 0 then
    return client.notify('building the parser needs a C compiler, as cc or $CC')
  end
  -- A library that is loaded must not be written over.
  local built = library() .. '.new'
  vim.fn.mkdir(vim.fs.dirname(built), 'p')
  local command = vim.list_extend(compiler, { '-shared', '-fPIC', '-O1', '-I.', 'parser.c', '-o', built })
  vim.system(
    command,
    { cwd = sources },
    vim.schedule_wrap(function(result)
      if result.code ~= 0 then
        return client.notify(result.stderr, vim.log.levels.ERROR)
      end
      assert(vim.uv.fs_rename(built, library()))
      for _, buf in ipairs(vim.api.nvim_list_bufs()) do
        if vim.bo[buf].filetype == 'mir' and not require('mirls.dump').is_dump(buf) then
          M.start(buf)
        end
      end
      client.notify('built ' .. library(), vim.log.levels.INFO)
    end)
  )
end

return M
