type emitter = { on : (int -> unit) -> unit; emit : int -> unit }

let emitter () =
  let listeners = ref [] in
  { on = (fun listener -> listeners := !listeners @ [ listener ]);
    emit = (fun value -> List.iter (fun listener -> listener value) !listeners) }

let every n listener =
  let seen = ref 0 in
  fun value ->
    incr seen;
    if !seen = n then (seen := 0; listener value)

let on_change listener =
  let last = ref (-1) in
  fun value -> if value <> !last then (last := value; listener value)

let () =
  let ticks = emitter () and bars = emitter () in
  let count = ref 0 and highest = ref 0 and total = ref 0 and alerts = ref 0 and seed = ref 1 in
  ticks.on (fun _ -> incr count);
  ticks.on (fun price -> if price > !highest then highest := price);
  ticks.on (every 4 (fun price -> bars.emit (price / 100)));
  for level = 1 to 4 do
    bars.on (on_change (fun bar -> if bar > level * 2 then incr alerts))
  done;
  bars.on (fun bar -> total := !total + bar);
  for _ = 1 to 10000000 do
    seed := (!seed * 75 + 74) mod 65537;
    ticks.emit (!seed mod 1000)
  done;
  Printf.printf "%d %d %d %d\n" !count !highest !total !alerts
