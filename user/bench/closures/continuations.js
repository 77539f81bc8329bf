function fib(n, k) {
  return n < 2 ? k(n) : fib(n - 1, (a) => fib(n - 2, (b) => k(a + b)));
}

function choose(from, to, k) {
  for (let i = from; i <= to; i++) k(i);
}

function triples(limit, found) {
  choose(1, limit, (a) => choose(a, limit, (b) => choose(b, limit, (c) => {
    if (a * a + b * b === c * c) found(a + b + c);
  })));
}

let total = 0;
for (let round = 0; round < 12000; round++) total += fib(12, (x) => x + round % 2);
triples(400, (perimeter) => { total += perimeter; });
console.log(`${total}`);
