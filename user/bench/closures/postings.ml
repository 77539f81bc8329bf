let last = 1000000

let term documents =
  let at = ref 0 and count = Array.length documents in
  fun from ->
    while !at < count && documents.(!at) < from do incr at done;
    if !at < count then documents.(!at) else last

let any_of a b from = Int.min (a from) (b from)

let rec both a b from =
  let document = a from in
  if document = last then last
  else
    let other = b document in
    if other = document then document else both a b other

let rec without a b from =
  let document = a from in
  if document < last && b document = document then without a b (document + 1) else document

let each cursor visit =
  let rec go document = if document < last then (visit document; go (cursor (document + 1))) in
  go (cursor 0)

let index =
  let seed = ref 11 in
  Array.init 23 (fun word ->
      let documents = ref [] in
      for document = 0 to 19999 do
        seed := !seed * 48271 mod 2147483647;
        if !seed mod (2 + word mod 9) = 0 then documents := document :: !documents
      done;
      Array.of_list (List.rev !documents))

let () =
  let hits = ref 0 and checksum = ref 0 in
  for n = 0 to 400 - 1 do
    let word k = term index.((n * k + k) mod 23) in
    let query = match n mod 3 with
      | 0 -> both (any_of (word 1) (word 2)) (word 3)
      | 1 -> without (any_of (word 1) (any_of (word 2) (word 5))) (word 7)
      | _ -> any_of (both (word 1) (word 4)) (without (word 2) (word 3)) in
    each query (fun document ->
        incr hits;
        checksum := (!checksum + document) mod 1000003)
  done;
  Printf.printf "%d %d\n" !hits !checksum
