const countFrom = (n) => ({ head: n, tail: () => countFrom(n + 1) });

function keep(list, wanted) {
  let at = list;
  while (!wanted(at.head)) at = at.tail();
  const rest = at.tail;
  return { head: at.head, tail: () => keep(rest(), wanted) };
}

function sieve(list) {
  const prime = list.head;
  return { head: prime, tail: () => sieve(keep(list.tail(), (n) => n % prime !== 0)) };
}

let total = 0;
for (let round = 0; round < 200; round++) {
  let primes = sieve(countFrom(2));
  for (let i = 0; i < 200 + round; i++) primes = primes.tail();
  total += primes.head;
}
console.log(`${total}`);
