function spread(words, spare) {
  const gaps = words.length - 1;
  if (gaps === 0) return words[0] + " ".repeat(spare);
  let line = words[0];
  for (let i = 1; i <= gaps; i++) {
    line += " ".repeat(Math.floor(spare / gaps) + (i <= spare % gaps ? 1 : 0));
    line += words[i];
  }
  return line;
}

function justify(paragraph, width) {
  const lines = [];
  let words = [], letters = 0;
  for (const word of paragraph.split(" ")) {
    if (letters + words.length + word.length > width) {
      lines.push(spread(words, width - letters));
      words = [];
      letters = 0;
    }
    words.push(word);
    letters += word.length;
  }
  lines.push(words.join(" "));
  return lines;
}

const vocabulary = ["the", "harbour", "of", "a", "lighthouse", "was", "quiet", "and", "fishermen", "mended",
  "their", "nets", "in", "unexpectedly", "warm", "weather", "while", "gulls", "circled"];
let seed = 1, bytes = 0, checksum = 0;
for (let n = 0; n < 8000; n++) {
  const sentences = [];
  for (let s = 0; s < 10; s++) {
    const words = [];
    for (let left = 5 + (seed % 12); left > 0; left--) {
      seed = (seed * 48271) % 2147483647;
      words.push(vocabulary[seed % 19]);
    }
    const sentence = words.join(" ");
    sentences.push(sentence[0].toUpperCase() + sentence.slice(1) + ".");
  }
  let page = "";
  justify(sentences.join(" "), 30 + (n % 50)).forEach((line, i) => {
    page += `${String(i + 1).padStart(3)} | ${line}\n`;
  });
  bytes += page.length;
  for (let i = 0; i < page.length; i += 61) checksum = (checksum * 31 + page.charCodeAt(i)) % 1000000007;
}
console.log(`${bytes} ${checksum}`);
