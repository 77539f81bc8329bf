class Reader {
  constructor(text) {
    this.text = text;
    this.at = 0;
  }

  here() { return this.text[this.at]; }
  atDigit() { return this.here() >= "0" && this.here() <= "9"; }

  peek() {
    while (this.here() === " " || this.here() === "\n") this.at++;
    return this.here();
  }

  accept(c) {
    if (this.peek() !== c) return false;
    this.at++;
    return true;
  }

  string() {
    if (!this.accept('"')) throw new Error("expected a string");
    const start = this.at;
    while (this.here() !== '"') this.at += this.here() === "\\" ? 2 : 1;
    return this.text.slice(start, this.at++);
  }

  value() {
    if (this.accept("[")) {
      const items = [];
      while (!this.accept("]")) {
        items.push(this.value());
        this.accept(",");
      }
      return { kind: "list", value: items };
    }
    if (this.accept("{")) {
      const members = [];
      while (!this.accept("}")) {
        const key = this.string();
        if (!this.accept(":")) throw new Error("expected a colon");
        members.push({ key, item: this.value() });
        this.accept(",");
      }
      return { kind: "object", value: members };
    }
    if (this.here() === '"') return { kind: "text", value: this.string() };
    const start = this.at;
    if (this.atDigit()) {
      while (this.atDigit()) this.at++;
      return { kind: "number", value: Number(this.text.slice(start, this.at)) };
    }
    while (this.here() >= "a" && this.here() <= "z") this.at++;
    return { kind: "word", value: this.text.slice(start, this.at) };
  }
}

function compact({ kind, value }) {
  switch (kind) {
    case "word": return value;
    case "number": return String(value);
    case "text": return `"${value}"`;
    case "list": return "[" + value.map(compact).join(",") + "]";
    default: return "{" + value.map(({ key, item }) => `"${key}":${compact(item)}`).join(",") + "}";
  }
}

const titles = ["Desk lamp", 'A 12\\" ruler', "Notebook, ruled", "Ink", "Box of paper clips"];
const words = ["true", "false", "null"];
let seed = 1, bytes = 0, checksum = 0;
for (let id = 0; id < 20000; id++) {
  const lines = [];
  for (let line = 0; line <= id % 5; line++) {
    seed = (seed * 48271) % 2147483647;
    lines.push(`{ "title": "${titles[seed % 5]}", "cents": ${seed % 9973}, "size": [${seed % 31}, ${seed % 17}] }`);
  }
  const reader = new Reader(
    `{\n  "id": ${id},\n  "paid": ${words[seed % 3]},\n  "lines": [\n    ${lines.join(",\n    ")}\n  ]\n}`);
  const text = compact(reader.value());
  bytes += text.length;
  checksum = (checksum * 31 + text.charCodeAt(seed % text.length)) % 1000000007;
}
console.log(`${bytes} ${checksum}`);
