function variable() {
  let value = 0;
  return { get: () => value, set: (source) => () => { value = source(); } };
}
const number = (n) => () => n;
const add = (a, b) => () => a() + b();
const times = (a, b) => () => a() * b();
const modulo = (a, b) => () => a() % b();
const less = (a, b) => () => a() < b();
const sequence = (steps) => () => { for (const step of steps) step(); };
const when = (test, body) => () => { if (test()) body(); };
const repeat = (test, body) => () => { while (test()) body(); };

const n = variable(), d = variable(), found = variable();
const program = sequence([
  n.set(number(1)),
  repeat(less(n.get, number(40000)), sequence([
    d.set(number(1)),
    repeat(less(times(d.get, d.get), n.get), sequence([
      when(less(modulo(n.get, d.get), number(1)), found.set(add(found.get, number(1)))),
      d.set(add(d.get, number(1))),
    ])),
    n.set(add(n.get, number(1))),
  ])),
]);
program();
console.log(`${found.get()}`);
