type seq = End | Item of int * (unit -> seq)

let rec digits n = if n = 0 then End else Item (n mod 10, fun () -> digits (n / 10))

let rec run_of digit count = function
  | Item (next, more) when next = digit -> run_of digit (count + 1) (more ())
  | rest -> Item (count, fun () -> Item (digit, fun () -> say rest))

and say = function End -> End | Item (digit, more) -> run_of digit 1 (more ())

let rec each visit = function
  | End -> ()
  | Item (digit, more) -> visit digit; each visit (more ())

let () =
  let length = ref 0 and checksum = ref 0 in
  for start = 1 to 30 do
    let term = ref (digits (start * 37)) in
    for _ = 1 to 35 do term := say !term done;
    !term |> each (fun digit ->
        incr length;
        checksum := (!checksum * 7 + digit) mod 1000003)
  done;
  Printf.printf "%d %d\n" !length !checksum
