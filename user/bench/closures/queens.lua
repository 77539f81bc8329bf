local function solve(size, found)
  local placed, columns, rising, falling, visited = {}, {}, {}, {}, 0
  for i = 1, 2 * size do columns[i], rising[i], falling[i] = false, false, false end
  local function mark(row, column, taken)
    columns[column], rising[row + column], falling[row - column + size] = taken, taken, taken
  end
  local function place(row)
    visited = visited + 1
    if row > size then return found(placed) end
    for column = 1, size do
      if not (columns[column] or rising[row + column] or falling[row - column + size]) then
        mark(row, column, true)
        placed[row] = column
        place(row + 1)
        placed[row] = nil
        mark(row, column, false)
      end
    end
  end
  place(1)
  return visited
end

local solutions, corners, visited = 0, 0, 0
for _, size in ipairs({ 8, 9, 10, 11, 12, 12, 12 }) do
  visited = visited + solve(size, function(board)
    solutions = solutions + 1
    if board[1] == 1 then corners = corners + 1 end
  end)
end
print(string.format("%d %d %d", solutions, corners, visited))
