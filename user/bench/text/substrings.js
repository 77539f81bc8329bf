let seed = 1;
const letters = [];
for (let i = 0; i < 300000; i++) {
  seed = (seed * 48271) % 2147483647;
  letters.push("acgtat"[seed % 6]);
}
const strand = letters.join("");

let distinct = 0, commonest = 0;
for (let round = 0; round < 3; round++)
  for (const width of [1, 2, 3, 4, 6, 8, 12]) {
    const counts = new Map();
    for (let at = 0; at <= strand.length - width; at++) {
      const key = strand.slice(at, at + width);
      counts.set(key, (counts.get(key) ?? 0) + 1);
    }
    let most = 0;
    for (const n of counts.values()) most = Math.max(most, n);
    distinct += counts.size;
    commonest += most;
  }
console.log(`${distinct} ${commonest}`);
