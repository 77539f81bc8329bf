function range(from, to) {
  let next = from;
  return () => (next >= to ? null : next++);
}

const mapped = (source, f) => () => {
  const x = source();
  return x === null ? null : f(x);
};

const filtered = (source, keep) => () => {
  for (let x; (x = source()) !== null;) if (keep(x)) return x;
  return null;
};

const take = (source, left) => () => {
  if (left === 0) return null;
  left--;
  return source();
};

const zipWith = (a, b, f) => () => {
  const x = a();
  if (x === null) return null;
  const y = b();
  return y === null ? null : f(x, y);
};

function sum(source) {
  let total = 0;
  for (let x; (x = source()) !== null;) total += x;
  return total;
}

let checksum = 0;
for (let round = 0; round < 400; round++) {
  const squares = mapped(filtered(range(round, 100000), (x) => x % 3 !== 0), (x) => (x % 1000) * (x % 1000));
  const odds = filtered(mapped(range(0, 100000), (x) => x + round), (x) => x % 2 === 1);
  checksum = (checksum + sum(take(zipWith(squares, odds, (a, b) => (a + b) % 1009), 20000))) % 1000003;
}
console.log(`${checksum}`);
