const paths = ["/", "/index.html", "/api/orders", "/api/users/profile", "/static/Logo.PNG"];
const methods = ["GET", "GET", "POST", "DELETE"];
const sizes = new Map();
let seed = 1, images = 0, pages = 0;
for (let request = 0; request < 500000; request++) {
  seed = (seed * 48271) % 2147483647;
  const line = `10.0.${seed % 7}.${seed % 251} ${methods[seed % 4]} ${paths[seed % 5]}?page=${seed % 13} ${seed % 9973}`;

  const parts = line.split(" ");
  const mark = parts[2].indexOf("?");
  const path = parts[2].slice(0, mark);
  if (path.toLowerCase().endsWith(".png")) images++;
  if (path.startsWith("/api/")) pages += parseInt(parts[2].slice(mark + 6), 10);
  const key = parts[1] + " " + path;
  sizes.set(key, (sizes.get(key) ?? 0) + parseInt(parts[3], 10));
}
console.log(`${sizes.size} ${sizes.get("POST /api/orders")} ${images} ${pages}`);
