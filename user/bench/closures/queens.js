function solve(size, found) {
  const placed = [];
  const columns = Array(size).fill(false);
  const rising = Array(2 * size).fill(false);
  const falling = Array(2 * size).fill(false);
  let visited = 0;
  const mark = (row, column, taken) => {
    columns[column] = rising[row + column] = falling[row - column + size] = taken;
  };
  function place(row) {
    visited++;
    if (row === size) { found(placed); return; }
    for (let column = 0; column < size; column++) {
      if (columns[column] || rising[row + column] || falling[row - column + size]) continue;
      mark(row, column, true);
      placed.push(column);
      place(row + 1);
      placed.pop();
      mark(row, column, false);
    }
  }
  place(0);
  return visited;
}

let solutions = 0, corners = 0, visited = 0;
for (const size of [8, 9, 10, 11, 12, 12, 12]) {
  visited += solve(size, (board) => { solutions++; if (board[0] === 0) corners++; });
}
console.log(`${solutions} ${corners} ${visited}`);
