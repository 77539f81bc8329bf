type job = { id : int; length : int; deadline : int; weight : int }
type queue = { add : job -> unit; take : unit -> job }

let queue before =
  let heap = ref [||] and size = ref 0 in
  let rec rise job at =
    let parent = (at - 1) / 2 in
    if at > 0 && before job !heap.(parent) then (!heap.(at) <- !heap.(parent); rise job parent)
    else !heap.(at) <- job in
  let rec sink job at =
    let left = 2 * at + 1 in
    let child = if left + 1 < !size && before !heap.(left + 1) !heap.(left) then left + 1 else left in
    if child < !size && before !heap.(child) job then (!heap.(at) <- !heap.(child); sink job child)
    else !heap.(at) <- job in
  let add job =
    if !size = Array.length !heap then heap := Array.append !heap (Array.make (!size + 1) job);
    incr size;
    rise job (!size - 1) in
  let take () =
    let first = !heap.(0) in
    decr size;
    sink !heap.(!size) 0;
    first in
  { add; take }

let lowest key tie a b =
  let difference = key a - key b in
  if difference = 0 then tie a b else difference < 0

let oldest a b = a.id < b.id
let policies = [
  oldest;
  lowest (fun job -> job.deadline) oldest;
  lowest (fun job -> job.deadline - job.length) (lowest (fun job -> job.length) oldest);
  lowest (fun job -> job.id - 40 * job.weight) (lowest (fun job -> job.deadline) oldest);
]

let simulate policy =
  let waiting = queue policy and seed = ref 19 and time = ref 0 and penalty = ref 0 in
  for id = 0 to 200000 - 1 do
    seed := !seed * 48271 mod 2147483647;
    waiting.add { id; length = 1 + !seed mod 9; deadline = !time + !seed mod 5003; weight = 1 + !seed mod 7 };
    if id >= 500 then begin
      let job = waiting.take () in
      time := !time + job.length;
      penalty := !penalty + job.weight * Int.max 0 (!time - job.deadline)
    end
  done;
  string_of_int !penalty

let () = print_endline (String.concat " " (List.map simulate policies))
