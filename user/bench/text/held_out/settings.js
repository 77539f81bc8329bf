function parse(file) {
  const settings = new Map();
  let section = "";
  for (const raw of file.split("\n")) {
    const comment = raw.indexOf(";");
    const line = (comment < 0 ? raw : raw.slice(0, comment)).trim();
    if (line.startsWith("[")) {
      section = line.slice(1, -1).toLowerCase();
      continue;
    }
    const equals = line.indexOf("=");
    if (equals < 0) continue;
    const key = line.slice(0, equals).trim().toLowerCase();
    settings.set(`${section}.${key}`, line.slice(equals + 1).trim());
  }
  return settings;
}

function expand(settings, key) {
  let rest = settings.get(key) ?? "?", expanded = "", open;
  while ((open = rest.indexOf("${")) >= 0) {
    const close = rest.indexOf("}");
    expanded += rest.slice(0, open);
    expanded += expand(settings, rest.slice(open + 2, close));
    rest = rest.slice(close + 1);
  }
  return expanded + rest;
}

const regions = ["north", "south-east", "west", "central"];
let seed = 1, keys = 0, bytes = 0, checksum = 0;
for (let site = 0; site < 1000; site++) {
  let file = `; Site ${site}\n[Site]\nDomain = site${site}.example\nRoot=/srv/\${site.domain}\n`;
  for (let n = 0; n < 25; n++) {
    seed = (seed * 48271) % 2147483647;
    file += `\n[Service${n}]\n  Host = ${regions[seed % 4]}.\${site.domain}   ; the nearest\n`;
    file += `  Port=${1024 + (seed % 50000)}\n`;
    file += `  URL  = https://\${service${n}.host}:\${service${n}.port}/v${seed % 3}\n`;
    file += `  Command = \${site.root}/run --peer \${service${seed % 27}.url}\n`;
  }
  const settings = parse(file);
  keys += settings.size;
  for (let n = 0; n < 25; n++) {
    const command = expand(settings, `service${n}.command`);
    bytes += command.length;
    checksum = (checksum * 31 + command.charCodeAt(seed % command.length)) % 1000000007;
  }
}
console.log(`${keys} ${bytes} ${checksum}`);
