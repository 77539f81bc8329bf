type wire = { get : unit -> bool; set : bool -> unit; watch : (unit -> unit) -> unit }

let wire () =
  let level = ref false and watchers = ref [] in
  { get = (fun () -> !level);
    set = (fun value ->
        if value <> !level then begin
          level := value;
          List.iter (fun watcher -> watcher ()) !watchers
        end);
    watch = (fun watcher -> watchers := !watchers @ [ watcher ]) }

let pending = ref []
let events = ref 0

let rec settle () =
  match List.rev !pending with
  | [] -> ()
  | due ->
    pending := [];
    List.iter (fun action -> incr events; action ()) due;
    settle ()

let gate a b logic =
  let out = wire () in
  let changed () =
    let value = logic (a.get ()) (b.get ()) in
    pending := (fun () -> out.set value) :: !pending in
  a.watch changed;
  b.watch changed;
  out

let differ (p : bool) q = p <> q

let () =
  let xs = Array.init 15 (fun _ -> wire ()) and ys = Array.init 15 (fun _ -> wire ()) in
  let carry = ref (wire ()) in
  let low = Array.init 15 (fun bit ->
      let half = gate xs.(bit) ys.(bit) differ in
      let sum = gate half !carry differ in
      let made = gate xs.(bit) ys.(bit) ( && ) in
      let passed = gate half !carry ( && ) in
      carry := gate made passed ( || );
      sum) in
  let sums = Array.append low [| !carry |] in
  let seed = ref 5 and total = ref 0 in
  for _ = 1 to 30000 do
    seed := !seed * 48271 mod 2147483647;
    for bit = 0 to 14 do
      xs.(bit).set ((!seed lsr bit) land 1 = 1);
      ys.(bit).set ((!seed lsr (bit + 15)) land 1 = 1)
    done;
    settle ();
    for bit = 0 to 15 do
      if sums.(bit).get () then total := !total + (1 lsl bit)
    done
  done;
  Printf.printf "%d %d\n" !total !events
