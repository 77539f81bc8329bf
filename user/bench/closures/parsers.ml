let symbol wanted text at = if at < String.length text && text.[at] = wanted then Some (0, at + 1) else None

let digit text at =
  if at < String.length text && text.[at] >= '0' && text.[at] <= '9' then Some (Char.code text.[at] - 48, at + 1)
  else None

let either a b text at = match a text at with None -> b text at | found -> found

let sequence a b join text at =
  match a text at with
  | None -> None
  | Some (first, middle) ->
    (match b text middle with Some (second, next) -> Some (join first second, next) | None -> None)

let repeated first more join text start =
  let rec go value at =
    match more text at with Some (item, next) -> go (join value item) next | None -> Some (value, at) in
  match first text start with Some (value, at) -> go value at | None -> None

let () =
  let sum = ref digit and left a _ = a and right _ b = b in
  let number = repeated digit digit (fun a b -> a * 10 + b) in
  let group = sequence (sequence (symbol '(') (fun text at -> !sum text at) right) (symbol ')') left in
  let factor = either number group in
  let product = repeated factor (sequence (symbol '*') factor right) (fun a b -> a * b mod 10007) in
  sum := repeated product (sequence (symbol '+') product right) (fun a b -> (a + b) mod 10007);
  let terms = List.init 200 (fun i -> Printf.sprintf "+%d*(%d+3*(%d+12))" i (i * 7) (i mod 9)) in
  let text = String.concat "" ("1" :: terms) and total = ref 0 in
  for _ = 1 to 4000 do
    total := !total + fst (Option.get (!sum text 0))
  done;
  Printf.printf "%d\n" !total
