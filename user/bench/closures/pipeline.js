const sales = [];
let seed = 1;
for (let i = 0; i < 2000; i++) {
  seed = (seed * 75 + 74) % 65537;
  sales.push({ region: seed % 8, units: seed % 19 + 1, price: seed % 500 });
}

function report(sales, region, discount) {
  const revenue = sales
    .filter((s) => s.region !== region)
    .map((s) => ({ region: s.region, units: s.units, price: Math.max(s.price - discount, 0) }))
    .map((s) => s.units * s.price);
  const largest = revenue.reduce((best, r) => Math.max(best, r), 0);
  return revenue.filter((r) => r * 2 > largest).map((r) => r % 100).reduce((sum, r) => sum + r, 0);
}

let checksum = 0;
for (let round = 0; round < 6000; round++) checksum = (checksum + report(sales, round % 8, round % 50)) % 1000003;
console.log(`${checksum}`);
