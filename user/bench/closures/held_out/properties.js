function source(seed) {
  return (bound) => {
    seed = (seed * 48271) % 2147483647;
    return seed % bound;
  };
}

const between = (low, high) => (draw) => low + draw(high - low + 1);
const mapped = (gen, f) => (draw) => f(gen(draw));
const bind = (gen, f) => (draw) => f(gen(draw))(draw);
const oneOf = (gens) => (draw) => gens[draw(gens.length)](draw);

function suchThat(gen, test) {
  return (draw) => {
    for (;;) {
      const value = gen(draw);
      if (test(value)) return value;
    }
  };
}

function listOf(length, gen) {
  return (draw) => {
    const items = [];
    for (let left = length(draw); left > 0; left--) items.push(gen(draw));
    return items;
  };
}

function failures(gen, holds) {
  const draw = source(1);
  let failed = 0;
  for (let i = 0; i < 150000; i++) if (!holds(gen(draw))) failed++;
  return failed;
}

const coin = oneOf([between(1, 9), mapped(between(1, 20), (n) => n * 5), suchThat(between(1, 99), (n) => n % 2 === 1)]);
const span = bind(between(0, 1000), (from) => mapped(between(from, from + 50), (to) => ({ from, to })));
const purses = failures(listOf(between(0, 12), coin), (coins) => coins.reduce((a, b) => a + b, 0) < 400);
const diaries = failures(listOf(between(1, 8), span), (spans) =>
  spans.every((a) => !spans.some((b) => a.from < b.from && b.from < a.to)));
const slots = failures(suchThat(span, (s) => s.to - s.from > 30), (s) =>
  Math.floor(s.from / 100) === Math.floor(s.to / 100));
console.log(`${purses} ${diaries} ${slots}`);
