type action = Coin of int | Choose of int | Refund | Restock of int
type machine = { credit : int; stock : int; takings : int }
type store = { dispatch : action -> unit; state : unit -> machine; subscribe : (machine -> unit) -> unit }

let vend m = function
  | Coin value -> { m with credit = m.credit + value }
  | Choose price -> { credit = m.credit - price; stock = m.stock - 1; takings = m.takings + price }
  | Refund -> { m with credit = 0 }
  | Restock count -> { m with stock = m.stock + count }

let store reduce layers =
  let current = ref { credit = 0; stock = 0; takings = 0 } and subscribers = ref [] in
  let state () = !current in
  let apply action =
    let next = reduce !current action in
    current := next;
    List.iter (fun subscriber -> subscriber next) !subscribers in
  { dispatch = List.fold_left (fun next layer -> layer state next) apply layers;
    state;
    subscribe = (fun subscriber -> subscribers := !subscribers @ [ subscriber ]) }

let on_change select changed =
  let last = ref 0 in
  fun m ->
    let value = select m in
    if value <> !last then (last := value; changed value)

let () =
  let refused = ref 0 and actions = ref 0 and low_stock = ref 0 and shown = ref 0 in
  let machine = store vend [
      (fun state next action -> next action; if (state ()).stock = 0 then next (Restock 25));
      (fun state next -> function
         | Choose price when (state ()).credit < price -> incr refused
         | action -> next action);
      (fun _ next action -> incr actions; next action);
    ] in
  machine.subscribe (on_change (fun m -> m.stock) (fun stock -> if stock < 3 then incr low_stock));
  machine.subscribe (on_change (fun m -> m.credit) (fun credit -> shown := (!shown + credit) mod 1000003));
  let seed = ref 23 in
  for _ = 1 to 3600000 do
    seed := !seed * 75 mod 65537;
    let kind = !seed mod 10 in
    machine.dispatch
      (if kind < 6 then Coin (10 + 10 * kind) else if kind < 9 then Choose (50 + !seed mod 70) else Refund)
  done;
  Printf.printf "%d %d %d %d %d\n" (machine.state ()).takings !actions !refused !low_stock !shown
