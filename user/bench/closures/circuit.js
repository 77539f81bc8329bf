function wire() {
  let level = false;
  const watchers = [];
  return {
    get: () => level,
    set: (value) => {
      if (value === level) return;
      level = value;
      for (const watcher of watchers) watcher();
    },
    watch: (watcher) => { watchers.push(watcher); },
  };
}

let pending = [], events = 0;
function settle() {
  while (pending.length > 0) {
    const due = pending;
    pending = [];
    events += due.length;
    for (const action of due) action();
  }
}

function gate(a, b, logic) {
  const out = wire();
  const changed = () => {
    const value = logic(a.get(), b.get());
    pending.push(() => out.set(value));
  };
  a.watch(changed);
  b.watch(changed);
  return out;
}

const xs = [], ys = [], sums = [];
let carry = wire();
for (let bit = 0; bit < 15; bit++) {
  const x = wire(), y = wire();
  const half = gate(x, y, (p, q) => p !== q);
  sums.push(gate(half, carry, (p, q) => p !== q));
  carry = gate(gate(x, y, (p, q) => p && q), gate(half, carry, (p, q) => p && q), (p, q) => p || q);
  xs.push(x);
  ys.push(y);
}
sums.push(carry);

let seed = 5, total = 0;
for (let round = 0; round < 30000; round++) {
  seed = seed * 48271 % 2147483647;
  for (let bit = 0; bit < 15; bit++) {
    xs[bit].set(((seed >> bit) & 1) === 1);
    ys[bit].set(((seed >> (bit + 15)) & 1) === 1);
  }
  settle();
  for (let bit = 0; bit < 16; bit++) if (sums[bit].get()) total += 1 << bit;
}
console.log(`${total} ${events}`);
