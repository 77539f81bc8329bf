let range from stop =
  let next = ref from in
  fun () -> if !next >= stop then None else (incr next; Some (!next - 1))

let mapped source f () = match source () with Some x -> Some (f x) | None -> None

let rec filtered source keep () =
  match source () with
  | Some x when not (keep x) -> filtered source keep ()
  | item -> item

let take source count =
  let left = ref count in
  fun () -> if !left = 0 then None else (decr left; source ())

let zip_with a b f () =
  match a () with
  | None -> None
  | Some x -> (match b () with Some y -> Some (f x y) | None -> None)

let sum source =
  let rec go total = match source () with Some x -> go (total + x) | None -> total in
  go 0

let () =
  let checksum = ref 0 in
  for round = 0 to 399 do
    let squares = mapped (filtered (range round 100000) (fun x -> x mod 3 <> 0))
        (fun x -> (x mod 1000) * (x mod 1000)) in
    let odds = filtered (mapped (range 0 100000) (fun x -> x + round)) (fun x -> x mod 2 = 1) in
    let zipped = zip_with squares odds (fun a b -> (a + b) mod 1009) in
    checksum := (!checksum + sum (take zipped 20000)) mod 1000003
  done;
  Printf.printf "%d\n" !checksum
