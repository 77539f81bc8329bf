type cell = { value : unit -> int; define : (unit -> int) -> unit; on_stale : (unit -> unit) -> unit }

let cell () =
  let formula = ref (fun () -> 0) and cached = ref 0 and stale = ref true and dependents = ref [] in
  { value =
      (fun () ->
        if !stale then (cached := !formula (); stale := false);
        !cached);
    define =
      (fun f ->
        formula := f;
        if not !stale then (stale := true; List.iter (fun notify -> notify ()) !dependents));
    on_stale = (fun notify -> dependents := !dependents @ [ notify ]) }

let derived inputs combine =
  let result = cell () in
  let formula () =
    let total = ref (inputs.(0).value ()) in
    for i = 1 to Array.length inputs - 1 do
      total := combine !total (inputs.(i).value ())
    done;
    !total
  in
  result.define formula;
  Array.iter (fun input -> input.on_stale (fun () -> result.define formula)) inputs;
  result

let () =
  let entries = Array.init (12 * 20 * 2) (fun _ -> cell ()) in
  let line sheet row =
    let at = 2 * ((sheet * 20) + row) and tax = 100 + (row mod 3 * 10) in
    derived [| entries.(at); entries.(at + 1) |] (fun q p -> q * p * tax / 100)
  in
  let sheets = Array.init 12 (fun sheet -> Array.init 20 (line sheet)) in
  let subtotals = Array.map (fun lines -> derived lines ( + )) sheets in
  let peaks = Array.map (fun lines -> derived lines Int.max) sheets in
  let total = derived subtotals ( + ) in
  let rest = derived [| total; derived peaks Int.max |] ( - ) in
  let seed = ref 1 and checksum = ref 0 in
  for edit = 0 to 300000 - 1 do
    seed := !seed * 48271 mod 2147483647;
    let amount = !seed / 1000 mod 500 in
    entries.(!seed mod Array.length entries).define (fun () -> amount);
    if edit mod 3 = 2 then checksum := ((!checksum * 31) + rest.value ()) mod 1000000007
  done;
  Printf.printf "%d %d\n" !checksum (total.value ())
