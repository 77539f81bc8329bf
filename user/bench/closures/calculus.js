const derivative = (f) => (x) => (f(x + 0.0001) - f(x - 0.0001)) / 0.0002;
const compose = (f, g) => (x) => f(g(x));
const horner = (rest, constant) => (x) => rest(x) * x + constant;
const polynomial = (coefficients) => coefficients.reduce(horner, () => 0);

function integral(f, from, to) {
  const width = (to - from) / 1000;
  let sum = 0;
  for (let i = 0; i < 1000; i++) sum += f(from + (i + 0.5) * width);
  return sum * width;
}

function root(f, guess) {
  const slope = derivative(f);
  let x = guess;
  for (let step = 0; step < 6; step++) x -= f(x) / slope(x);
  return x;
}

let total = 0;
for (let i = 0; i < 200; i++) {
  const curve = polynomial([0.5, 0, 1 + i / 100, 2]);
  const stretch = compose((slope) => Math.sqrt(1 + slope * slope), derivative(curve));
  total += root((end) => integral(stretch, 0, end) - 5, 1);
}
console.log(total.toFixed(4));
