const distance = (a, b) => (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);

const leastBy = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);

function centre(points) {
  const sum = points.reduce((a, b) => ({ x: a.x + b.x, y: a.y + b.y }), { x: 0, y: 0 });
  const count = Math.max(points.length, 1);
  return { x: sum.x / count, y: sum.y / count };
}

function improve(points, labels, centres) {
  const labelled = points.map((point) => ({ point, cluster: leastBy(labels, (i) => distance(point, centres[i])) }));
  return labels.map((i) => centre(labelled.filter((item) => item.cluster === i).map((item) => item.point)));
}

let seed = 13;
const points = [];
for (let i = 0; i < 2000; i++) {
  seed = seed * 48271 % 2147483647;
  points.push({ x: seed % 1009, y: seed % 997 });
}

const labels = [0, 1, 2, 3, 4, 5];
let total = 0;
for (let attempt = 0; attempt < 40; attempt++) {
  let centres = labels.map((i) => points[attempt * 6 + i]);
  for (let step = 0; step < 20; step++) centres = improve(points, labels, centres);
  total += centres.reduce((sum, c) => sum + c.x + 2 * c.y, 0);
}
console.log(total.toFixed(3));
