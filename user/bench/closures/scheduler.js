function queue(before) {
  const heap = [];
  return {
    add: (job) => {
      let at = heap.length;
      heap.push(job);
      while (at > 0 && before(job, heap[(at - 1) >> 1])) {
        heap[at] = heap[(at - 1) >> 1];
        at = (at - 1) >> 1;
      }
      heap[at] = job;
    },
    take: () => {
      const first = heap[0], job = heap.pop(), size = heap.length;
      let at = 0;
      while (2 * at + 1 < size) {
        let child = 2 * at + 1;
        if (child + 1 < size && before(heap[child + 1], heap[child])) child++;
        if (!before(heap[child], job)) break;
        heap[at] = heap[child];
        at = child;
      }
      if (size > 0) heap[at] = job;
      return first;
    },
  };
}

const lowest = (key, tie) => (a, b) => {
  const difference = key(a) - key(b);
  return difference === 0 ? tie(a, b) : difference < 0;
};

const oldest = (a, b) => a.id < b.id;
const policies = [
  oldest,
  lowest((job) => job.deadline, oldest),
  lowest((job) => job.deadline - job.length, lowest((job) => job.length, oldest)),
  lowest((job) => job.id - 40 * job.weight, lowest((job) => job.deadline, oldest)),
];

const results = [];
for (const policy of policies) {
  const waiting = queue(policy);
  let seed = 19, time = 0, penalty = 0;
  for (let id = 0; id < 200000; id++) {
    seed = seed * 48271 % 2147483647;
    waiting.add({ id, length: 1 + seed % 9, deadline: time + seed % 5003, weight: 1 + seed % 7 });
    if (id < 500) continue;
    const job = waiting.take();
    time += job.length;
    penalty += job.weight * Math.max(0, time - job.deadline);
  }
  results.push(penalty);
}
console.log(results.join(' '));
