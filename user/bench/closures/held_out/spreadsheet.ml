type cell = { value : unit -> int; on_change : (unit -> unit) -> unit }
type input = { cell : cell; set : int -> unit }

let input start =
  let current = ref start and readers = ref [] in
  { cell = { value = (fun () -> !current); on_change = (fun reader -> readers := reader :: !readers) };
    set = (fun value -> current := value; List.iter (fun reader -> reader ()) !readers) }

let formula sources compute =
  let cached = ref None and readers = ref [] in
  let forget () =
    if Option.is_some !cached then begin
      cached := None;
      List.iter (fun reader -> reader ()) !readers
    end in
  Array.iter (fun source -> source.on_change forget) sources;
  let value () =
    match !cached with
    | Some value -> value
    | None ->
      let value = compute () in
      cached := Some value;
      value in
  { value; on_change = (fun reader -> readers := reader :: !readers) }

let next_row depth row =
  row |> Array.mapi (fun column a ->
      let b = row.((column + 1) mod 40) in
      match (depth + column) mod 3 with
      | 0 -> formula [| a; b |] (fun () -> (a.value () + b.value ()) mod 10007)
      | 1 -> formula [| a; b |] (fun () -> abs (a.value () - b.value ()))
      | _ -> formula [| a; b |] (fun () -> Int.max (a.value ()) (b.value ()) + depth))

let () =
  let inputs = Array.init 40 input in
  let row = ref (Array.map (fun entry -> entry.cell) inputs) in
  for depth = 0 to 11 do row := next_row depth !row done;
  let last = !row in
  let sum = formula last (fun () -> Array.fold_left (fun total cell -> total + cell.value ()) 0 last) in
  let seed = ref 17 and checksum = ref 0 in
  for _ = 1 to 40000 do
    seed := !seed * 48271 mod 2147483647;
    inputs.(!seed mod 40).set (!seed mod 1001);
    checksum := (!checksum + sum.value ()) mod 1000003
  done;
  Printf.printf "%d\n" !checksum
