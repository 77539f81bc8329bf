let derivative f x = (f (x +. 0.0001) -. f (x -. 0.0001)) /. 0.0002
let compose f g x = f (g x)
let horner rest constant x = rest x *. x +. constant
let polynomial coefficients = List.fold_left horner (fun _ -> 0.) coefficients

let integral f from stop =
  let width = (stop -. from) /. 1000. and sum = ref 0. in
  for i = 0 to 999 do sum := !sum +. f (from +. (float i +. 0.5) *. width) done;
  !sum *. width

let root f guess =
  let slope = derivative f and x = ref guess in
  for _ = 1 to 6 do x := !x -. f !x /. slope !x done;
  !x

let () =
  let total = ref 0. in
  for i = 0 to 199 do
    let curve = polynomial [ 0.5; 0.; 1. +. float i /. 100.; 2. ] in
    let stretch = compose (fun slope -> sqrt (1. +. slope *. slope)) (derivative curve) in
    total := !total +. root (fun stop -> integral stretch 0. stop -. 5.) 1.
  done;
  Printf.printf "%.4f\n" !total
