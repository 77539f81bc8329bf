const symbol = (wanted) => (text, at) => (text[at] === wanted ? { value: 0, next: at + 1 } : null);

const digit = () => (text, at) => {
  if (at >= text.length) return null;
  const value = text.charCodeAt(at) - 48;
  return value < 0 || value > 9 ? null : { value, next: at + 1 };
};

const either = (a, b) => (text, at) => a(text, at) ?? b(text, at);

const then = (a, b, join) => (text, at) => {
  const first = a(text, at);
  const second = first && b(text, first.next);
  return second && { value: join(first.value, second.value), next: second.next };
};

const repeated = (first, more, join) => (text, at) => {
  let result = first(text, at);
  if (result === null) return null;
  for (let item; (item = more(text, result.next)) !== null;) {
    result = { value: join(result.value, item.value), next: item.next };
  }
  return result;
};

const number = repeated(digit(), digit(), (a, b) => a * 10 + b);
const group = then(then(symbol('('), (text, at) => sum(text, at), (a, b) => b), symbol(')'), (a) => a);
const factor = either(number, group);
const product = repeated(factor, then(symbol('*'), factor, (a, b) => b), (a, b) => a * b % 10007);
const sum = repeated(product, then(symbol('+'), product, (a, b) => b), (a, b) => (a + b) % 10007);

const parts = ['1'];
for (let i = 0; i < 200; i++) parts.push(`+${i}*(${i * 7}+3*(${i % 9}+12))`);
const text = parts.join('');
let total = 0;
for (let round = 0; round < 4000; round++) total += sum(text, 0).value;
console.log(`${total}`);
