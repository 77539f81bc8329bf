function input(current) {
  const readers = [];
  return {
    cell: { value: () => current, onChange: (reader) => { readers.push(reader); } },
    set: (value) => {
      current = value;
      for (const reader of readers) reader();
    },
  };
}

function formula(sources, compute) {
  let cached = null;
  const readers = [];
  const forget = () => {
    if (cached === null) return;
    cached = null;
    for (const reader of readers) reader();
  };
  for (const source of sources) source.onChange(forget);
  return { value: () => (cached ??= compute()), onChange: (reader) => { readers.push(reader); } };
}

const inputs = Array.from({ length: 40 }, (_, column) => input(column));
let row = inputs.map((entry) => entry.cell);
for (let depth = 0; depth < 12; depth++) {
  row = row.map((a, column) => {
    const b = row[(column + 1) % 40];
    switch ((depth + column) % 3) {
      case 0: return formula([a, b], () => (a.value() + b.value()) % 10007);
      case 1: return formula([a, b], () => Math.abs(a.value() - b.value()));
      default: return formula([a, b], () => Math.max(a.value(), b.value()) + depth);
    }
  });
}
const sum = formula(row, () => row.reduce((total, cell) => total + cell.value(), 0));

let seed = 17, checksum = 0;
for (let edit = 0; edit < 40000; edit++) {
  seed = seed * 48271 % 2147483647;
  inputs[seed % 40].set(seed % 1001);
  checksum = (checksum + sum.value()) % 1000003;
}
console.log(`${checksum}`);
