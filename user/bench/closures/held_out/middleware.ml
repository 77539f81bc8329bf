type request = { time : int; user : int; route : int; item : int }
type response = { status : int; bytes : int }

let stack layers handler = List.fold_right (fun layer wrapped -> layer wrapped) layers handler
let authorise allowed next request = if allowed request.user then next request else { status = 403; bytes = 0 }

let limit quota window next =
  let ends = ref 0 and used = ref 0 in
  fun request ->
    if request.time >= !ends then (ends := request.time + window; used := 0);
    if !used = quota then { status = 429; bytes = 0 } else (incr used; next request)

let retry tries next request =
  let rec again attempt response =
    if attempt = tries || response.status <> 503 then response
    else again (attempt + 1) (next { request with time = request.time + attempt })
  in
  again 1 (next request)

let compress above next request =
  let response = next request in
  if response.bytes > above then { response with bytes = response.bytes / 3 } else response

let observe record next request =
  let response = next request in
  record response;
  response

let backend size flaky request =
  if (request.time + request.item) mod flaky < 2 then { status = 503; bytes = 0 }
  else { status = 200; bytes = size + request.item }

let () =
  let served = ref 0 and bytes = ref 0 and refused = ref 0 and seed = ref 1 in
  let routes =
    [| stack [ compress 600 ] (backend 200 1000);
       stack [ limit 20 100; retry 3 ] (backend 50 7);
       stack [ authorise (fun user -> user < 300); retry 2; compress 1000 ] (backend 900 11);
       stack [ observe (fun r -> if r.status = 429 then incr refused); limit 5 40 ] (backend 10 50) |]
  in
  let count = observe (fun r -> if r.status = 200 then (incr served; bytes := !bytes + r.bytes)) in
  let server = stack [ count; limit 950 1000; authorise (fun user -> user mod 37 <> 0) ] (fun r -> routes.(r.route) r) in
  for time = 0 to 3000000 - 1 do
    seed := !seed * 48271 mod 2147483647;
    ignore (server { time; user = !seed mod 1000; route = !seed / 1024 mod 4; item = !seed / 4096 mod 800 })
  done;
  Printf.printf "%d %d %d\n" !served !bytes !refused
