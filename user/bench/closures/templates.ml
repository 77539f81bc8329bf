type parcel = { id : int; city : string; grams : int; urgent : bool }

let compose f g x = g (f x)
let text s _ = s
let wrap left right s = left ^ s ^ right
let tag name = wrap ("<" ^ name ^ ">") ("</" ^ name ^ ">")
let unit name n = string_of_int n ^ " " ^ name
let choose test yes no parcel = if test parcel then yes parcel else no parcel
let sequence parts parcel = List.fold_left (fun line part -> line ^ part parcel) "" parts

let rec has_kg line from =
  match String.index_from_opt line from 'k' with
  | Some at -> (at + 1 < String.length line && line.[at + 1] = 'g') || has_kg line (at + 1)
  | None -> false

let city parcel = parcel.city
let grams parcel = parcel.grams
let urgent parcel = parcel.urgent
let weight = choose (fun parcel -> parcel.grams >= 1000)
    (compose (compose grams (fun n -> n / 1000)) (unit "kg")) (compose grams (unit "g"))
let columns = [
  compose (fun parcel -> string_of_int parcel.id) (wrap "#" ".");
  choose urgent (compose city (tag "b")) city;
  weight;
  choose urgent (text "today") (text "this week");
]
let render = compose (sequence (List.map (fun column -> compose column (tag "td")) columns)) (tag "tr")

let () =
  let cities = [| "Oslo"; "Lima"; "Nairobi"; "Osaka"; "Montevideo"; "Perth"; "Quebec" |] in
  let seed = ref 29 and length = ref 0 and heavy = ref 0 in
  for id = 0 to 400000 - 1 do
    seed := !seed * 48271 mod 2147483647;
    let line = render { id; city = cities.(!seed mod 7); grams = !seed mod 3001; urgent = !seed mod 5 = 0 } in
    length := !length + String.length line;
    if has_kg line 0 then incr heavy
  done;
  Printf.printf "%d %d\n" !length !heavy
