const digits = (n) => (n === 0 ? null : { digit: n % 10, more: () => digits(Math.floor(n / 10)) });

function runOf(digit, count, rest) {
  if (rest !== null && rest.digit === digit) return runOf(digit, count + 1, rest.more());
  return { digit: count, more: () => ({ digit, more: () => say(rest) }) };
}

const say = (seq) => (seq === null ? null : runOf(seq.digit, 1, seq.more()));

function each(seq, visit) {
  for (let rest = seq; rest !== null; rest = rest.more()) visit(rest.digit);
}

let length = 0, checksum = 0;
for (let start = 1; start <= 30; start++) {
  let term = digits(start * 37);
  for (let step = 0; step < 35; step++) term = say(term);
  each(term, (digit) => {
    length++;
    checksum = (checksum * 7 + digit) % 1000003;
  });
}
console.log(`${length} ${checksum}`);
