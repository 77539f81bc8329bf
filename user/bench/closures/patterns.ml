let range low high text at k =
  at < String.length text && text.[at] >= low && text.[at] <= high && k (at + 1)

let one c = range c c
let seq a b text at k = a text at (fun next -> b text next k)
let either a b text at k = a text at k || b text at k
let rec many a text at k = a text at (fun next -> many a text next k) || k at
let some a = seq a (many a)

let letter = range 'a' 'z'
let digit = range '0' '9'
let patterns = [
  seq (some (either letter digit)) (seq (one '@') (seq (some letter) (seq (one '.') (some letter))));
  seq (some digit) (seq (one '.') (some digit));
  seq (many letter) (seq (one 'i') (seq (one 'n') (one 'g')));
]

let text =
  let pieces = [| "mail"; "ing"; "@"; "."; "org"; "42"; "7"; " "; "sort"; "x"; " " |] in
  let buffer = Buffer.create 16 and seed = ref 3 in
  for _ = 1 to 5000 do
    seed := !seed * 48271 mod 2147483647;
    Buffer.add_string buffer pieces.(!seed mod 11)
  done;
  Buffer.contents buffer

let () =
  let found = ref 0 and covered = ref 0 in
  for round = 0 to 50 - 1 do
    patterns |> List.iter (fun pattern ->
        for start = round to String.length text - 1 do
          if pattern text start (fun stop -> covered := !covered + stop - start; true) then incr found
        done)
  done;
  Printf.printf "%d %d\n" !found !covered
