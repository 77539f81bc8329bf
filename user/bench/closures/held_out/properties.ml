type span = { from : int; upto : int }

let source start =
  let seed = ref start in
  fun bound ->
    seed := !seed * 48271 mod 2147483647;
    !seed mod bound

let between low high draw = low + draw (high - low + 1)
let mapped gen f draw = f (gen draw)
let bind gen f draw = f (gen draw) draw
let one_of gens draw = gens.(draw (Array.length gens)) draw

let rec such_that gen test draw =
  let value = gen draw in
  if test value then value else such_that gen test draw

let list_of length gen draw = Array.init (length draw) (fun _ -> gen draw)

let failures gen holds =
  let draw = source 1 and failed = ref 0 in
  for _ = 1 to 150000 do
    if not (holds (gen draw)) then incr failed
  done;
  !failed

let () =
  let coin =
    one_of
      [| between 1 9;
         mapped (between 1 20) (fun n -> n * 5);
         such_that (between 1 99) (fun n -> n mod 2 = 1) |]
  in
  let span = bind (between 0 1000) (fun from -> mapped (between from (from + 50)) (fun upto -> { from; upto })) in
  let purses = failures (list_of (between 0 12) coin) (fun coins -> Array.fold_left ( + ) 0 coins < 400) in
  let diaries =
    failures (list_of (between 1 8) span) (fun spans ->
        Array.for_all (fun a -> not (Array.exists (fun b -> a.from < b.from && b.from < a.upto) spans)) spans)
  in
  let slots = failures (such_that span (fun s -> s.upto - s.from > 30)) (fun s -> s.from / 100 = s.upto / 100) in
  Printf.printf "%d %d %d\n" purses diaries slots
