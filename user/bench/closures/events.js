function emitter() {
  const listeners = [];
  return {
    on: (listener) => { listeners.push(listener); },
    emit: (value) => { for (const listener of listeners) listener(value); },
  };
}

function every(n, listener) {
  let seen = 0;
  return (value) => {
    if (++seen === n) { seen = 0; listener(value); }
  };
}

function onChange(listener) {
  let last = -1;
  return (value) => {
    if (value !== last) { last = value; listener(value); }
  };
}

function main() {
  const ticks = emitter(), bars = emitter();
  let count = 0, highest = 0, total = 0, alerts = 0, seed = 1;
  ticks.on(() => { count++; });
  ticks.on((price) => { if (price > highest) highest = price; });
  ticks.on(every(4, (price) => bars.emit(Math.floor(price / 100))));
  for (let level = 1; level <= 4; level++) {
    bars.on(onChange((bar) => { if (bar > level * 2) alerts++; }));
  }
  bars.on((bar) => { total += bar; });

  for (let i = 0; i < 10000000; i++) {
    seed = (seed * 75 + 74) % 65537;
    ticks.emit(seed % 1000);
  }
  console.log(`${count} ${highest} ${total} ${alerts}`);
}
main();
