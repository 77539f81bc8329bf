function range(from, to) {
  const low = from.charCodeAt(0), high = to.charCodeAt(0);
  return (text, at, k) => at < text.length && text.charCodeAt(at) >= low && text.charCodeAt(at) <= high && k(at + 1);
}

const one = (c) => range(c, c);
const then = (a, b) => (text, at, k) => a(text, at, (next) => b(text, next, k));
const either = (a, b) => (text, at, k) => a(text, at, k) || b(text, at, k);
const many = (a) => function run(text, at, k) {
  return a(text, at, (next) => run(text, next, k)) || k(at);
};
const some = (a) => then(a, many(a));

const letter = range('a', 'z');
const digit = range('0', '9');
const patterns = [
  then(some(either(letter, digit)), then(one('@'), then(some(letter), then(one('.'), some(letter))))),
  then(some(digit), then(one('.'), some(digit))),
  then(many(letter), then(one('i'), then(one('n'), one('g')))),
];

const pieces = ['mail', 'ing', '@', '.', 'org', '42', '7', ' ', 'sort', 'x', ' '];
let seed = 3;
const text = Array.from({ length: 5000 }, () => {
  seed = seed * 48271 % 2147483647;
  return pieces[seed % 11];
}).join('');

let found = 0, covered = 0;
for (let round = 0; round < 50; round++) {
  for (const pattern of patterns) {
    for (let start = round; start < text.length; start++) {
      const matched = pattern(text, start, (end) => {
        covered += end - start;
        return true;
      });
      if (matched) found++;
    }
  }
}
console.log(`${found} ${covered}`);
