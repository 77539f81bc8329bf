const above = (field, limit) => (o) => field(o) > limit;
const both = (a, b) => (o) => a(o) && b(o);
const either = (a, b) => (o) => a(o) || b(o);
const negate = (a) => (o) => !a(o);

function build(depth, key) {
  if (depth === 0) {
    switch (key % 3) {
      case 0: return above((o) => o.price, key * 37 % 1000);
      case 1: return above((o) => o.quantity, key * 11 % 100);
      default: return above((o) => o.venue, key % 7);
    }
  }
  const left = build(depth - 1, key * 2);
  const right = build(depth - 1, key * 2 + 1);
  const joined = depth % 2 === 0 ? both(left, right) : either(left, right);
  return key % 5 === 0 ? negate(joined) : joined;
}

function main() {
  const orders = [];
  let seed = 1, accepted = 0;
  for (let i = 0; i < 1000; i++) {
    seed = (seed * 75 + 74) % 65537;
    orders.push({ price: seed % 1000, quantity: seed % 101, venue: seed % 8 });
  }
  for (let key = 1; key <= 4; key++) {
    const rule = build(5, key);
    for (let round = 0; round < 1000; round++) {
      for (const o of orders) if (rule(o)) accepted++;
    }
  }
  console.log(`${accepted}`);
}
main();
