type stream = { head : int; tail : unit -> stream }

let rec count_from n = { head = n; tail = (fun () -> count_from (n + 1)) }

let rec keep { head; tail } wanted =
  if wanted head then { head; tail = (fun () -> keep (tail ()) wanted) } else keep (tail ()) wanted

let rec sieve { head; tail } = { head; tail = (fun () -> sieve (keep (tail ()) (fun n -> n mod head <> 0))) }

let rec nth list n = if n = 0 then list.head else nth (list.tail ()) (n - 1)

let () =
  let total = ref 0 in
  for round = 0 to 199 do
    total := !total + nth (sieve (count_from 2)) (200 + round)
  done;
  Printf.printf "%d\n" !total
