type player = { choose : unit -> bool; learn : bool -> unit }

let copycat () =
  let last = ref true in
  { choose = (fun () -> !last); learn = (fun other -> last := other) }

let grudger patience =
  let wrongs = ref 0 in
  { choose = (fun () -> !wrongs < patience); learn = (fun other -> if not other then incr wrongs) }

let majority () =
  let goodwill = ref 0 in
  { choose = (fun () -> !goodwill >= 0);
    learn = (fun other -> if other then incr goodwill else decr goodwill) }

let periodic period =
  let turn = ref 0 in
  { choose = (fun () -> !turn mod period <> 0); learn = (fun _ -> incr turn) }

let clumsy inner start =
  let seed = ref start in
  let choose () =
    seed := !seed * 75 mod 65537;
    if !seed mod 16 = 0 then not (inner.choose ()) else inner.choose () in
  { inner with choose }

let payoff mine theirs = if theirs then (if mine then 3 else 5) else if mine then 0 else 1

let play a b turns =
  let score = ref 0 in
  for _ = 1 to turns do
    let x = a.choose () in
    let y = b.choose () in
    a.learn y;
    b.learn x;
    score := !score + payoff x y
  done;
  !score

let entrants = [|
  (fun _ -> copycat ());
  (fun n -> grudger (1 + n mod 5));
  (fun _ -> majority ());
  (fun n -> periodic (2 + n mod 7));
  (fun n -> clumsy (copycat ()) (n + 1));
  (fun n -> clumsy (grudger 10) (n + 2));
|]

let () =
  let scores = Array.make (Array.length entrants) 0 in
  for season = 0 to 1000 - 1 do
    entrants |> Array.iteri (fun i entrant ->
        entrants |> Array.iter (fun rival ->
            scores.(i) <- scores.(i) + play (entrant season) (rival (season + i)) 200))
  done;
  print_endline (String.concat " " (List.map string_of_int (Array.to_list scores)))
