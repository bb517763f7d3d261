-- The control-flow graph as text: blocks in layout order, with their edges in a gutter.
local Pane = require('mirls.pane')
local client = require('mirls.client')

local M = {}

local UP, DOWN, LEFT, RIGHT = 1, 2, 4, 8
local GLYPHS = {
  [0] = ' ',
  '│',
  '│',
  '│',
  '─',
  '╯',
  '╮',
  '┤',
  '─',
  '╰',
  '╭',
  '├',
  '─',
  '┴',
  '┬',
  '┼',
}
local GROUPS = {
  converted = 'MirlsConverted',
  arm = 'MirlsConverted',
  ['near-miss'] = 'MirlsNearMiss',
  blocker = 'MirlsBlocker',
  folded = 'MirlsFolded',
  unknown = 'Comment',
}
local LEGEND = {
  { 'converted, with its arms', GROUPS.converted },
  { 'near miss', GROUPS['near-miss'] },
  { 'holds a blocker', GROUPS.blocker },
  { 'folded away', GROUPS.folded },
  { 'no verdict', GROUPS.unknown },
  { 'kept, or no condition', 'Title' },
}

--- The lines of a quoted DOT label.
local function label_lines(label)
  local text = label:gsub('\\(.)', { n = '\n', ['\\'] = '\\', ['"'] = '"' }):gsub('&amp;', '&')
  return vim.split(text, '\n')
end

--- The server writes one node or edge a line, each node before its edges.
local function read(dot)
  local blocks = {}
  for line in vim.gsplit(dot, '\n') do
    local id, class, label = line:match('^%s*(bb%d+) %[.-class="([^"]*)".-label="(.*)"%];$')
    local to, rest = line:match('^%s*bb%d+ %-> (bb%d+)(.*)')
    if id then
      table.insert(blocks, { id = id, class = class, label = label_lines(label), edges = {} })
    elseif to then
      table.insert(blocks[#blocks].edges, { to = to, weight = rest:match('label="%s*(.-)"') })
    end
  end
  return blocks
end

--- Each row has its text and the block that it jumps to. Also returns the rows that each wire joins:
--- all edges to one block share a wire.
local function lay_out(blocks)
  local rows, wires, names = {}, {}, {}
  for _, block in ipairs(blocks) do
    names[block.id], wires[block.id] = block.label[1], {}
  end
  for _, block in ipairs(blocks) do
    local group = GROUPS[block.class:match('%S+$')]
    table.insert(rows, { text = block.label[1], group = group or 'Title', block = block.id, head = true })
    table.insert(wires[block.id], #rows)
    for _, note in ipairs(vim.list_slice(block.label, 2)) do
      local own = note:find('^blocker') and GROUPS.blocker or GROUPS[block.class:match('^%S+')]
      table.insert(rows, { text = '  ' .. note, group = own, block = block.id })
    end
    for _, edge in ipairs(block.edges) do
      local text = ('to %s%s'):format(names[edge.to], edge.weight and ', ' .. edge.weight or '')
      table.insert(rows, { text = text, group = 'Comment', block = edge.to })
      table.insert(wires[edge.to], #rows)
    end
    table.insert(rows, { text = '', block = block.id })
  end
  return rows, vim.tbl_filter(function(wire)
    return #wire > 1
  end, vim.tbl_values(wires))
end

--- For each lane, the directions in which lines leave each row's cell. Short wires lie nearest the text.
local function route(wires)
  table.sort(wires, function(a, b)
    local longer = (b[#b] - b[1]) - (a[#a] - a[1])
    return longer > 0 or longer == 0 and a[1] < b[1]
  end)
  local lanes, taken = {}, {}
  local function join(lane, row, directions)
    lanes[lane] = lanes[lane] or {}
    lanes[lane][row] = bit.bor(lanes[lane][row] or 0, directions)
  end
  for _, wire in ipairs(wires) do
    local first, last, lane = wire[1], wire[#wire], 1
    local function overlaps(other)
      return other[1] <= last and first <= other[#other]
    end
    while vim.iter(taken[lane] or {}):any(overlaps) do
      lane = lane + 1
    end
    taken[lane] = vim.list_extend(taken[lane] or {}, { wire })
    for row = first, last do
      join(lane, row, (row > first and UP or 0) + (row < last and DOWN or 0))
    end
    for _, row in ipairs(wire) do
      join(lane, row, RIGHT)
      for inner = 1, lane - 1 do
        join(inner, row, LEFT + RIGHT)
      end
    end
  end
  return lanes
end

local function gutter(lanes, index, head)
  local cells, wired = {}, false
  for lane = #lanes, 1, -1 do
    local cell = lanes[lane][index] or 0
    wired = bit.band(cell, RIGHT) ~= 0
    table.insert(cells, GLYPHS[cell] .. (wired and '─' or ' '))
  end
  return table.concat(cells) .. (head and (wired and '▶ ' or '  ') or (wired and '─── ' or '  '))
end

local function draw(pane, rows, lanes, has_verdicts)
  local gutters, lines = {}, {}
  for index, row in ipairs(rows) do
    gutters[index] = gutter(lanes, index, row.head)
    lines[index] = gutters[index] .. row.text
  end
  pane:set_lines(lines)
  for index, row in ipairs(rows) do
    local function paint(first, last, group)
      vim.api.nvim_buf_set_extmark(
        pane.buf,
        Pane.namespace,
        index - 1,
        first,
        { end_col = last, hl_group = group }
      )
    end
    paint(0, #gutters[index], 'Comment')
    paint(#gutters[index], #lines[index], row.group)
  end
  local legend = vim.tbl_map(function(entry)
    return { { '■ ' .. entry[1], entry[2] } }
  end, has_verdicts and LEGEND or {})
  vim.api.nvim_buf_set_extmark(pane.buf, Pane.namespace, math.max(#lines - 1, 0), 0, { virt_lines = legend })
end

--- After the last, the first.
function M.next_kept(win)
  client.ask(
    win,
    'cfg',
    nil,
    client.or_notify(function(graph)
      if not graph.kept then
        return client.notify('this is not a MIR file')
      end
      local line = vim.api.nvim_win_get_cursor(win)[1] - 1
      local found = vim.iter(graph.kept):find(function(branch)
        return branch > line
      end) or graph.kept[1]
      if not found then
        return client.notify(graph['function'] .. ' has no kept branch', vim.log.levels.INFO)
      end
      vim.api.nvim_set_current_win(win)
      vim.cmd(('normal! %dG^'):format(found + 1))
    end)
  )
end

function M.open(win)
  local pane = Pane.open('graph', 'mirls-graph', win)
  local rows, lines, buf = {}, {}, nil
  pane:map('<CR>', 'Go to the block', function()
    local row = rows[vim.fn.line('.')]
    if row and vim.api.nvim_win_is_valid(win) and vim.api.nvim_win_get_buf(win) == buf then
      vim.api.nvim_set_current_win(win)
      vim.cmd(('normal! %dG^'):format(lines[row.block] + 1))
    end
  end)
  pane:map(']k', 'Go to the next kept branch', function()
    M.next_kept(win)
  end)
  pane:follow('cfg', nil, function(graph)
    local wires
    rows, wires = lay_out(read(graph.dot))
    lines, buf = graph.blocks, vim.api.nvim_win_get_buf(win)
    draw(pane, rows, route(wires), graph.kept ~= nil)
    pane.origins = {}
    for index, row in ipairs(rows) do
      pane.origins[index] = row.head and lines[row.block] or nil
    end
    pane:set_title(graph['function'])
  end)
end

return M
