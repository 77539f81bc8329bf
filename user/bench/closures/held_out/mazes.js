function carve(side, random, passage) {
  const seen = new Array(side * side).fill(false);
  function dig(x, y) {
    seen[y * side + x] = true;
    const towards = (nx, ny) => {
      if (nx < 0 || ny < 0 || nx >= side || ny >= side || seen[ny * side + nx]) return;
      passage(y * side + x, ny * side + nx);
      dig(nx, ny);
    };
    const first = random(4);
    for (let turn = 0; turn < 4; turn++) {
      switch ((first + turn) % 4) {
        case 0: towards(x + 1, y); break;
        case 1: towards(x, y + 1); break;
        case 2: towards(x - 1, y); break;
        default: towards(x, y - 1);
      }
    }
  }
  dig(0, 0);
}

let seed = 9;
const random = (bound) => {
  seed = seed * 75 % 65537;
  return (seed >> 4) % bound;
};

let deadEnds = 0, longest = 0;
for (let round = 0; round < 1000; round++) {
  const side = 30 + round % 15;
  const exits = [];
  for (let room = 0; room < side * side; room++) exits.push([]);
  carve(side, random, (from, to) => { exits[from].push(to); });
  let deepest = 0;
  const walk = (room, depth) => {
    if (exits[room].length === 0) deadEnds++;
    if (depth > deepest) deepest = depth;
    for (const next of exits[room]) walk(next, depth + 1);
  };
  walk(0, 0);
  longest += deepest;
}
console.log(`${deadEnds} ${longest}`);
