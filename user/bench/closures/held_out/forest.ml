type loan = { income : float; debt : float; years : float; late : int }

let below feature (limit : float) loan = feature loan < limit
let branch test yes no loan = if test loan then yes loan else no loan
let vote trees loan = Array.fold_left (fun sum tree -> sum + tree loan) 0 trees

let rec grow depth features random =
  if depth = 0 then
    let score = random 21 - 10 in
    fun _ -> score
  else
    let feature = features.(random (Array.length features)) in
    let test = below feature (float (10 + random 80)) in
    let yes = grow (depth - 1) features random in
    let no = grow (depth - 1) features random in
    branch test yes no

let seed = ref 7

let random bound =
  seed := !seed * 48271 mod 2147483647;
  !seed mod bound

let features = [|
  (fun loan -> loan.income);
  (fun loan -> loan.debt);
  (fun loan -> loan.years *. 2.5);
  (fun loan -> 100. *. loan.debt /. (loan.income +. loan.debt +. 1.));
  (fun loan -> float (loan.late * 12));
|]

let () =
  let score = vote (Array.init 12 (fun i -> grow (3 + i mod 3) features random)) in
  let granted = ref 0 and total = ref 0 in
  for _ = 1 to 200000 do
    let n = random 1000000000 in
    let points = score { income = float (n mod 101); debt = float (n mod 97);
                         years = float (n mod 41); late = n mod 9 } in
    total := !total + points;
    if points > 0 then incr granted
  done;
  Printf.printf "%d %d\n" !granted !total
