const compose = (f, g) => (x) => g(f(x));
const text = (s) => () => s;
const wrap = (open) => (close) => (s) => open + s + close;
const tag = (name) => wrap(`<${name}>`)(`</${name}>`);
const unit = (name) => (n) => `${n} ${name}`;
const choose = (test, yes, no) => (parcel) => (test(parcel) ? yes(parcel) : no(parcel));
const sequence = (parts) => (parcel) => parts.reduce((line, part) => line + part(parcel), '');

const city = (parcel) => parcel.city;
const grams = (parcel) => parcel.grams;
const weight = choose((parcel) => parcel.grams >= 1000,
  compose(compose(grams, (n) => Math.floor(n / 1000)), unit('kg')), compose(grams, unit('g')));
const columns = [
  compose((parcel) => String(parcel.id), wrap('#')('.')),
  choose((parcel) => parcel.urgent, compose(city, tag('b')), city),
  weight,
  choose((parcel) => parcel.urgent, text('today'), text('this week')),
];
const render = compose(sequence(columns.map((column) => compose(column, tag('td')))), tag('tr'));

const cities = ['Oslo', 'Lima', 'Nairobi', 'Osaka', 'Montevideo', 'Perth', 'Quebec'];
let seed = 29, length = 0, heavy = 0;
for (let id = 0; id < 400000; id++) {
  seed = seed * 48271 % 2147483647;
  const line = render({ id, city: cities[seed % 7], grams: seed % 3001, urgent: seed % 5 === 0 });
  length += line.length;
  if (line.includes('kg')) heavy++;
}
console.log(`${length} ${heavy}`);
