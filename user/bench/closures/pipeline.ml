type sale = { region : int; units : int; price : int }

let report sales region discount =
  let revenue =
    sales
    |> List.filter (fun s -> s.region <> region)
    |> List.map (fun s -> { s with price = Int.max (s.price - discount) 0 })
    |> List.map (fun s -> s.units * s.price) in
  let largest = List.fold_left Int.max 0 revenue in
  revenue |> List.filter (fun r -> r * 2 > largest) |> List.map (fun r -> r mod 100) |> List.fold_left ( + ) 0

let () =
  let seed = ref 1 and checksum = ref 0 in
  let sales = List.init 2000 (fun _ ->
    seed := (!seed * 75 + 74) mod 65537;
    { region = !seed mod 8; units = !seed mod 19 + 1; price = !seed mod 500 }) in
  for round = 0 to 5999 do
    checksum := (!checksum + report sales (round mod 8) (round mod 50)) mod 1000003
  done;
  Printf.printf "%d\n" !checksum
