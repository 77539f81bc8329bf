type variable = { get : unit -> int; set : (unit -> int) -> unit -> unit }

let variable () =
  let value = ref 0 in
  { get = (fun () -> !value); set = (fun source () -> value := source ()) }

let number n () = n
let add a b () = a () + b ()
let times a b () = a () * b ()
let modulo a b () = a () mod b ()
let less a b () = (a () : int) < b ()
let sequence steps () = List.iter (fun step -> step ()) steps
let provided test body () = if test () then body ()
let repeat test body () = while test () do body () done

let () =
  let n = variable () and d = variable () and found = variable () in
  let program = sequence [
    n.set (number 1);
    repeat (less n.get (number 40000)) (sequence [
      d.set (number 1);
      repeat (less (times d.get d.get) n.get) (sequence [
        provided (less (modulo n.get d.get) (number 1)) (found.set (add found.get (number 1)));
        d.set (add d.get (number 1)) ]);
      n.set (add n.get (number 1)) ]) ] in
  program ();
  Printf.printf "%d\n" (found.get ())
