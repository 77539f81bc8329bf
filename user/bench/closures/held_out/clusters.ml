type point = { x : float; y : float }
type labelled = { point : point; cluster : int }

let distance a b = (a.x -. b.x) *. (a.x -. b.x) +. (a.y -. b.y) *. (a.y -. b.y)

let least_by items (cost : int -> float) =
  Array.fold_left (fun best item -> if cost item < cost best then item else best) items.(0) items

let centre points =
  let sum = List.fold_left (fun a b -> { x = a.x +. b.x; y = a.y +. b.y }) { x = 0.; y = 0. } points in
  let count = float (max (List.length points) 1) in
  { x = sum.x /. count; y = sum.y /. count }

let improve points labels centres =
  let labelled = points |> List.map (fun point ->
      { point; cluster = least_by labels (fun i -> distance point centres.(i)) }) in
  labels |> Array.map (fun i ->
      labelled |> List.filter (fun item -> item.cluster = i) |> List.map (fun item -> item.point) |> centre)

let () =
  let seed = ref 13 in
  let all = Array.init 2000 (fun _ ->
      seed := !seed * 48271 mod 2147483647;
      { x = float (!seed mod 1009); y = float (!seed mod 997) }) in
  let points = Array.to_list all and labels = [| 0; 1; 2; 3; 4; 5 |] and total = ref 0. in
  for attempt = 0 to 40 - 1 do
    let centres = ref (Array.map (fun i -> all.(attempt * 6 + i)) labels) in
    for _ = 1 to 20 do centres := improve points labels !centres done;
    total := !total +. Array.fold_left (fun sum c -> sum +. c.x +. 2. *. c.y) 0. !centres
  done;
  Printf.printf "%.3f\n" !total
