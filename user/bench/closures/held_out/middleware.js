const stack = (layers, handler) => layers.reduceRight((wrapped, layer) => layer(wrapped), handler);

const authorise = (allowed) => (next) => (request) =>
  allowed(request.user) ? next(request) : { status: 403, bytes: 0 };

const limit = (quota, window) => (next) => {
  let ends = 0, used = 0;
  return (request) => {
    if (request.time >= ends) { ends = request.time + window; used = 0; }
    if (used === quota) return { status: 429, bytes: 0 };
    used++;
    return next(request);
  };
};

const retry = (tries) => (next) => (request) => {
  let response = next(request);
  for (let attempt = 1; attempt < tries && response.status === 503; attempt++)
    response = next({ ...request, time: request.time + attempt });
  return response;
};

const compress = (above) => (next) => (request) => {
  const response = next(request);
  return response.bytes > above ? { status: response.status, bytes: Math.floor(response.bytes / 3) } : response;
};

const observe = (record) => (next) => (request) => {
  const response = next(request);
  record(response);
  return response;
};

const backend = (size, flaky) => (request) =>
  (request.time + request.item) % flaky < 2 ? { status: 503, bytes: 0 } : { status: 200, bytes: size + request.item };

let served = 0, bytes = 0, refused = 0;
const routes = [
  stack([compress(600)], backend(200, 1000)),
  stack([limit(20, 100), retry(3)], backend(50, 7)),
  stack([authorise((user) => user < 300), retry(2), compress(1000)], backend(900, 11)),
  stack([observe((r) => { if (r.status === 429) refused++; }), limit(5, 40)], backend(10, 50)),
];
const count = observe((r) => { if (r.status === 200) { served++; bytes += r.bytes; } });
const server = stack([count, limit(950, 1000), authorise((user) => user % 37 !== 0)], (r) => routes[r.route](r));

let seed = 1;
for (let time = 0; time < 3000000; time++) {
  seed = (seed * 48271) % 2147483647;
  server({ time, user: seed % 1000, route: (seed >> 10) % 4, item: (seed >> 12) % 800 });
}
console.log(`${served} ${bytes} ${refused}`);
