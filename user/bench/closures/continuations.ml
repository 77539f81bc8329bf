let rec fib n k = if n < 2 then k n else fib (n - 1) (fun a -> fib (n - 2) (fun b -> k (a + b)))

let choose from stop k = for i = from to stop do k i done

let triples limit found =
  choose 1 limit (fun a -> choose a limit (fun b -> choose b limit (fun c ->
    if a * a + b * b = c * c then found (a + b + c))))

let () =
  let total = ref 0 in
  for round = 0 to 11999 do
    total := !total + fib 12 (fun x -> x + round mod 2)
  done;
  triples 400 (fun perimeter -> total := !total + perimeter);
  Printf.printf "%d\n" !total
