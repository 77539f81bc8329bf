type promise = { resolve : int -> unit; after : (int -> unit) -> unit }

let queue = Stack.create ()

let promise () =
  let result = ref None and waiting = ref [] in
  { resolve = (fun value ->
      result := Some value;
      List.iter (fun callback -> Stack.push (fun () -> callback value) queue) !waiting);
    after = (fun callback ->
      match !result with
      | Some value -> Stack.push (fun () -> callback value) queue
      | None -> waiting := callback :: !waiting) }

let mapped source f =
  let next = promise () in
  source.after (fun value -> next.resolve (f value));
  next

let () =
  let total = ref 0 in
  for round = 0 to 99999 do
    let first = promise () in
    let last = ref first in
    for step = 0 to 19 do last := mapped !last (fun value -> (value * 3 + step) mod 1009) done;
    !last.after (fun value -> total := !total + value);
    first.resolve round;
    while not (Stack.is_empty queue) do Stack.pop queue () done
  done;
  Printf.printf "%d\n" !total
