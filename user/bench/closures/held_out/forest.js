const below = (feature, limit) => (loan) => feature(loan) < limit;
const branch = (test, yes, no) => (loan) => (test(loan) ? yes(loan) : no(loan));
const vote = (trees) => (loan) => trees.reduce((sum, tree) => sum + tree(loan), 0);

function grow(depth, features, random) {
  if (depth === 0) {
    const score = random(21) - 10;
    return () => score;
  }
  const test = below(features[random(features.length)], 10 + random(80));
  return branch(test, grow(depth - 1, features, random), grow(depth - 1, features, random));
}

let seed = 7;
const random = (bound) => {
  seed = seed * 48271 % 2147483647;
  return seed % bound;
};
const features = [
  (loan) => loan.income,
  (loan) => loan.debt,
  (loan) => loan.years * 2.5,
  (loan) => 100 * loan.debt / (loan.income + loan.debt + 1),
  (loan) => loan.late * 12,
];
const score = vote(Array.from({ length: 12 }, (_, i) => grow(3 + i % 3, features, random)));

let granted = 0, total = 0;
for (let i = 0; i < 200000; i++) {
  const n = random(1000000000);
  const points = score({ income: n % 101, debt: n % 97, years: n % 41, late: n % 9 });
  total += points;
  if (points > 0) granted++;
}
console.log(`${granted} ${total}`);
