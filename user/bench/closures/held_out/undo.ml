type edit = { apply : unit -> unit; revert : unit -> unit }
type history = { perform : edit -> unit; undo : unit -> unit; redo : unit -> unit }

let history () =
  let past = Stack.create () and undone = Stack.create () in
  { perform = (fun edit -> edit.apply (); Stack.push edit past; Stack.clear undone);
    undo =
      (fun () ->
        match Stack.pop_opt past with
        | Some edit -> edit.revert (); Stack.push edit undone
        | None -> ());
    redo =
      (fun () ->
        match Stack.pop_opt undone with
        | Some edit -> edit.apply (); Stack.push edit past
        | None -> ()) }

let group edits =
  { apply = (fun () -> Array.iter (fun edit -> edit.apply ()) edits);
    revert = (fun () -> for i = Array.length edits - 1 downto 0 do edits.(i).revert () done) }

let levels = Array.make 64 0

let adjust channel change =
  let before = ref 0 in
  { apply = (fun () -> before := levels.(channel); levels.(channel) <- change !before);
    revert = (fun () -> levels.(channel) <- !before) }

let () =
  let seed = ref 1 and checksum = ref 0 in
  for _ = 1 to 2000 do
    let desk = history () in
    for _ = 1 to 500 do
      seed := !seed * 48271 mod 2147483647;
      let channel = !seed / 16 mod 60 and amount = !seed / 1024 mod 100 in
      match !seed mod 10 with
      | 0 | 1 -> desk.perform (adjust channel (fun _ -> amount))
      | 2 | 3 -> desk.perform (adjust channel (fun level -> Int.min (level + amount) 1000))
      | 4 -> desk.perform (group (Array.init 4 (fun i -> adjust (channel + i) (fun level -> level * amount / 100))))
      | 5 | 6 | 7 -> desk.undo ()
      | _ -> desk.redo ()
    done;
    checksum := ((!checksum * 31) + Array.fold_left ( + ) 0 levels) mod 1000000007
  done;
  Printf.printf "%d\n" !checksum
