function quoted(field) {
  let out = '"';
  for (let i = 0; i < field.length; i++) {
    const c = field[i];
    if (c === '"') out += '"';
    out += c;
  }
  return out + '"';
}

function fieldsOf(line) {
  const fields = [];
  let field = "", isQuoted = false, last = " ";
  for (let i = 0; i < line.length; i++) {
    const c = line[i];
    if (c === '"') {
      if (!isQuoted && last === '"') field += c;
      isQuoted = !isQuoted;
    } else if (c === "," && !isQuoted) {
      fields.push(field);
      field = "";
    } else {
      field += c;
    }
    last = c;
  }
  fields.push(field);
  return fields;
}

const samples = ["Smith, Jane", "12.50", 'a 3" nail', "ok", "delivered to the side door", "EUR", "2024-05-17"];
let seed = 1, same = 0, bytes = 0;
for (let row = 0; row < 200000; row++) {
  const fields = [];
  for (let column = 0; column < 6; column++) {
    seed = (seed * 48271) % 2147483647;
    fields.push(samples[seed % 7]);
  }
  const line = fields.map(quoted).join(",");
  bytes += line.length;
  fieldsOf(line).forEach((field, i) => { if (field === fields[i]) same++; });
}
console.log(`${same} ${bytes}`);
