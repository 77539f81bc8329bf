let carve side random passage =
  let seen = Array.make (side * side) false in
  let rec dig x y =
    seen.(y * side + x) <- true;
    let towards nx ny =
      if not (nx < 0 || ny < 0 || nx >= side || ny >= side || seen.(ny * side + nx)) then begin
        passage (y * side + x) (ny * side + nx);
        dig nx ny
      end in
    let first = random 4 in
    for turn = 0 to 3 do
      match (first + turn) mod 4 with
      | 0 -> towards (x + 1) y
      | 1 -> towards x (y + 1)
      | 2 -> towards (x - 1) y
      | _ -> towards x (y - 1)
    done in
  dig 0 0

let seed = ref 9

let random bound =
  seed := !seed * 75 mod 65537;
  !seed / 16 mod bound

let () =
  let dead_ends = ref 0 and longest = ref 0 in
  for round = 0 to 1000 - 1 do
    let side = 30 + round mod 15 in
    let exits = Array.make (side * side) [] in
    carve side random (fun from next -> exits.(from) <- next :: exits.(from));
    let deepest = ref 0 in
    let rec walk room depth =
      if exits.(room) = [] then incr dead_ends;
      if depth > !deepest then deepest := depth;
      List.iter (fun next -> walk next (depth + 1)) exits.(room) in
    walk 0 0;
    longest := !longest + !deepest
  done;
  Printf.printf "%d %d\n" !dead_ends !longest
