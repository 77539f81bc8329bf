type order = { price : int; quantity : int; venue : int }

let above field (limit : int) o = field o > limit
let both a b o = a o && b o
let either a b o = a o || b o
let negate a o = not (a o)

let rec build depth key =
  if depth = 0 then
    match key mod 3 with
    | 0 -> above (fun o -> o.price) (key * 37 mod 1000)
    | 1 -> above (fun o -> o.quantity) (key * 11 mod 100)
    | _ -> above (fun o -> o.venue) (key mod 7)
  else
    let left = build (depth - 1) (key * 2) and right = build (depth - 1) (key * 2 + 1) in
    let joined = if depth mod 2 = 0 then both left right else either left right in
    if key mod 5 = 0 then negate joined else joined

let () =
  let seed = ref 1 and accepted = ref 0 in
  let orders = Array.init 1000 (fun _ ->
    seed := (!seed * 75 + 74) mod 65537;
    { price = !seed mod 1000; quantity = !seed mod 101; venue = !seed mod 8 }) in
  for key = 1 to 4 do
    let rule = build 5 key in
    for _ = 1 to 1000 do
      Array.iter (fun o -> if rule o then incr accepted) orders
    done
  done;
  Printf.printf "%d\n" !accepted
