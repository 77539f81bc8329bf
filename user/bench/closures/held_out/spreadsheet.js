function cell() {
  let formula = () => 0, cached = 0, stale = true;
  const dependents = [];
  return {
    value: () => {
      if (stale) {
        cached = formula();
        stale = false;
      }
      return cached;
    },
    define: (f) => {
      formula = f;
      if (!stale) {
        stale = true;
        for (const notify of dependents) notify();
      }
    },
    onStale: (notify) => { dependents.push(notify); },
  };
}

function derived(inputs, combine) {
  const result = cell();
  const formula = () => {
    let total = inputs[0].value();
    for (let i = 1; i < inputs.length; i++) total = combine(total, inputs[i].value());
    return total;
  };
  result.define(formula);
  for (const input of inputs) input.onStale(() => result.define(formula));
  return result;
}

const entries = [], subtotals = [], peaks = [];
for (let sheet = 0; sheet < 12; sheet++) {
  const lines = [];
  for (let row = 0; row < 20; row++) {
    const quantity = cell(), price = cell(), tax = 100 + (row % 3) * 10;
    entries.push(quantity, price);
    lines.push(derived([quantity, price], (q, p) => Math.floor((q * p * tax) / 100)));
  }
  subtotals.push(derived(lines, (a, b) => a + b));
  peaks.push(derived(lines, (a, b) => Math.max(a, b)));
}
const total = derived(subtotals, (a, b) => a + b);
const rest = derived([total, derived(peaks, (a, b) => Math.max(a, b))], (a, b) => a - b);

let seed = 1, checksum = 0;
for (let edit = 0; edit < 300000; edit++) {
  seed = (seed * 48271) % 2147483647;
  const amount = Math.floor(seed / 1000) % 500;
  entries[seed % entries.length].define(() => amount);
  if (edit % 3 === 2) checksum = (checksum * 31 + rest.value()) % 1000000007;
}
console.log(`${checksum} ${total.value()}`);
