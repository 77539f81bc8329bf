const END = 1000000;

function term(documents) {
  let at = 0;
  return (from) => {
    while (at < documents.length && documents[at] < from) at++;
    return at < documents.length ? documents[at] : END;
  };
}

const anyOf = (a, b) => (from) => Math.min(a(from), b(from));

const both = (a, b) => (from) => {
  let document = a(from);
  while (document < END) {
    const other = b(document);
    if (other === document) break;
    document = a(other);
  }
  return document;
};

const without = (a, b) => (from) => {
  let document = a(from);
  while (document < END && b(document) === document) document = a(document + 1);
  return document;
};

function each(cursor, visit) {
  for (let document = cursor(0); document < END; document = cursor(document + 1)) visit(document);
}

let seed = 11;
const index = [];
for (let word = 0; word < 23; word++) {
  const documents = [];
  for (let document = 0; document < 20000; document++) {
    seed = seed * 48271 % 2147483647;
    if (seed % (2 + word % 9) === 0) documents.push(document);
  }
  index.push(documents);
}

let hits = 0, checksum = 0;
for (let n = 0; n < 400; n++) {
  const word = (k) => term(index[(n * k + k) % 23]);
  const query = n % 3 === 0 ? both(anyOf(word(1), word(2)), word(3))
    : n % 3 === 1 ? without(anyOf(word(1), anyOf(word(2), word(5))), word(7))
    : anyOf(both(word(1), word(4)), without(word(2), word(3)));
  each(query, (document) => {
    hits++;
    checksum = (checksum + document) % 1000003;
  });
}
console.log(`${hits} ${checksum}`);
