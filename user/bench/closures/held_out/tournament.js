function copycat() {
  let last = true;
  return { choose: () => last, learn: (other) => { last = other; } };
}

function grudger(patience) {
  let wrongs = 0;
  return { choose: () => wrongs < patience, learn: (other) => { if (!other) wrongs++; } };
}

function majority() {
  let goodwill = 0;
  return { choose: () => goodwill >= 0, learn: (other) => { goodwill += other ? 1 : -1; } };
}

function periodic(period) {
  let turn = 0;
  return { choose: () => turn % period !== 0, learn: () => { turn++; } };
}

const clumsy = (inner, seed) => ({
  choose: () => {
    seed = seed * 75 % 65537;
    return seed % 16 === 0 ? !inner.choose() : inner.choose();
  },
  learn: inner.learn,
});

const payoff = (mine, theirs) => (theirs ? (mine ? 3 : 5) : mine ? 0 : 1);

function play(a, b, turns) {
  let score = 0;
  for (let turn = 0; turn < turns; turn++) {
    const x = a.choose(), y = b.choose();
    a.learn(y);
    b.learn(x);
    score += payoff(x, y);
  }
  return score;
}

const entrants = [
  () => copycat(),
  (n) => grudger(1 + n % 5),
  () => majority(),
  (n) => periodic(2 + n % 7),
  (n) => clumsy(copycat(), n + 1),
  (n) => clumsy(grudger(10), n + 2),
];
const scores = entrants.map(() => 0);
for (let season = 0; season < 1000; season++) {
  for (let i = 0; i < entrants.length; i++) {
    for (const rival of entrants) scores[i] += play(entrants[i](season), rival(season + i), 200);
  }
}
console.log(scores.join(' '));
