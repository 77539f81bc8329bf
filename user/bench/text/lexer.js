const isLetter = (c) => (c >= 97 && c <= 122) || c === 95;
const isNumeral = (c) => c >= 48 && c <= 57;

function tokensOf(source) {
  const tokens = [];
  for (let at = 0; at < source.length; ) {
    const start = at, c = source.charCodeAt(at++);
    if (isLetter(c)) {
      while (at < source.length && isLetter(source.charCodeAt(at))) at++;
      const word = source.slice(start, at);
      const isKeyword = word === "let" || word === "if" || word === "while" || word === "return";
      tokens.push({ kind: isKeyword ? 0 : 1, text: word, number: 0 });
    } else if (isNumeral(c)) {
      while (at < source.length && isNumeral(source.charCodeAt(at))) at++;
      tokens.push({ kind: 2, text: "", number: parseInt(source.slice(start, at), 10) });
    } else if (c !== 32) {
      tokens.push({ kind: 3, text: "", number: c });
    }
  }
  return tokens;
}

const pieces = ["let", "if", "while", "return", "count", "total_price", "i", "row", "next_free_slot", "=",
  "+", "(", ")", ";", "10", "4096", "7"];
let seed = 1;
const lines = [];
for (let line = 0; line < 2000; line++) {
  const parts = [];
  for (let i = 0; i < 20; i++) {
    seed = (seed * 48271) % 2147483647;
    parts.push(pieces[seed % 17], " ");
  }
  lines.push(parts.join(""));
}

const uses = new Map();
let sum = 0;
for (let round = 0; round < 100; round++)
  for (const line of lines)
    for (const token of tokensOf(line)) {
      if (token.kind === 0) sum += token.text.length;
      else if (token.kind === 1) uses.set(token.text, (uses.get(token.text) ?? 0) + 1);
      else sum += token.number;
    }
console.log(`${sum} ${uses.get("row")} ${uses.get("next_free_slot")}`);
