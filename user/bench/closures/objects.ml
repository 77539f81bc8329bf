type account = { deposit : int -> unit; withdraw : int -> bool; balance : unit -> int }

let account opening =
  let total = ref opening in
  { deposit = (fun amount -> total := !total + amount);
    withdraw = (fun amount -> if amount > !total then false else (total := !total - amount; true));
    balance = (fun () -> !total) }

let with_fee inner fee = { inner with withdraw = (fun amount -> inner.withdraw (amount + fee)) }

let () =
  let seed = ref 1 and refused = ref 0 and held = ref 0 in
  for _ = 1 to 20000 do
    let accounts = Array.init 100 (fun i -> if i mod 4 = 0 then with_fee (account 500) 2 else account 500) in
    for step = 0 to 999 do
      seed := (!seed * 75 + 74) mod 65537;
      let amount = !seed mod 97 in
      if accounts.(!seed mod 100).withdraw amount then accounts.(step mod 100).deposit amount
      else incr refused
    done;
    held := Array.fold_left (fun sum a -> sum + a.balance ()) !held accounts
  done;
  Printf.printf "%d %d\n" !refused !held
