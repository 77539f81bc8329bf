const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function inline(text) {
  let html = "", plain = 0, at = 0;
  while (at < text.length) {
    const c = text[at];
    if (c !== "*" && c !== "`" && c !== "[") { at++; continue; }
    html += escaped(text.slice(plain, at));
    let end = text.indexOf(c === "[" ? "]" : c, at + 1);
    const inner = text.slice(at + 1, end);
    if (c === "*") {
      html += `<em>${inline(inner)}</em>`;
    } else if (c === "`") {
      html += `<code>${escaped(inner)}</code>`;
    } else {
      const target = end + 2;
      end = text.indexOf(")", target);
      html += `<a href="${escaped(text.slice(target, end))}">${inline(inner)}</a>`;
    }
    plain = at = end + 1;
  }
  return html + escaped(text.slice(plain));
}

function render(page) {
  let html = "", open = "";
  for (const line of page.split("\n")) {
    const block = line.startsWith("- ") ? "ul" : line === "" || line.startsWith("#") ? "" : "p";
    if (block !== open) {
      if (open) html += `</${open}>\n`;
      if (block) html += `<${block}>`;
      open = block;
    }
    if (block === "ul") {
      html += `<li>${inline(line.slice(2))}</li>\n`;
    } else if (block === "p") {
      html += inline(line) + "\n";
    } else if (line) {
      const level = line.indexOf(" ");
      html += `<h${level}>${inline(line.slice(level + 1))}</h${level}>\n`;
    }
  }
  return html;
}

const starts = ["# ", "### ", "- ", "- ", "- ", "", "", "", "\n"];
const phrases = ["install the package", "*never*", "`a < b && c`", "then restart it", "salt & pepper",
  "[the *full* guide](/docs?page=2&lang=en)", "as shown below", "*see `main` first*", "when it is ready"];
let seed = 1, bytes = 0, checksum = 0;
for (let n = 0; n < 1500; n++) {
  let page = "";
  for (let line = 0; line < 40; line++) {
    seed = (seed * 48271) % 2147483647;
    page += starts[seed % 9];
    for (let phrase = 0; phrase < 4; phrase++) {
      seed = (seed * 48271) % 2147483647;
      page += phrases[seed % 9] + " ";
    }
    page += "now.\n";
  }
  const html = render(page);
  bytes += html.length;
  for (let i = 0; i < html.length; i += 61) checksum = (checksum * 31 + html.charCodeAt(i)) % 1000000007;
}
console.log(`${bytes} ${checksum}`);
