const queue = [];

function promise() {
  let result = null;
  const waiting = [];
  return {
    resolve: (value) => {
      result = value;
      for (const callback of waiting) queue.push(() => callback(value));
    },
    then: (callback) => {
      if (result !== null) queue.push(() => callback(result));
      else waiting.push(callback);
    },
  };
}

function mapped(source, f) {
  const next = promise();
  source.then((value) => next.resolve(f(value)));
  return next;
}

function main() {
  let total = 0;
  for (let round = 0; round < 100000; round++) {
    const first = promise();
    let last = first;
    for (let step = 0; step < 20; step++) last = mapped(last, (value) => (value * 3 + step) % 1009);
    last.then((value) => { total += value; });
    first.resolve(round);
    while (queue.length > 0) queue.pop()();
  }
  console.log(`${total}`);
}
main();
