let saw pitch t = (2. *. ((t *. pitch) -. floor (t *. pitch))) -. 1.
let shape signal f t = f (signal t)
let triangle pitch = shape (saw pitch) (fun x -> (2. *. abs_float x) -. 1.)
let square pitch = shape (saw pitch) (fun x -> if x < 0. then -1. else 1.)
let gain signal by = shape signal (fun x -> x *. by)
let times a b t = a t *. b t
let delay signal by t = if t < by then 0. else signal (t -. by)
let vibrato signal wobble t = signal (t +. wobble t)
let envelope attack length t = if t < attack then t /. attack else (length -. t) /. (length -. attack)

let mix signals t =
  let sum = ref 0. in
  for i = 0 to Array.length signals - 1 do
    sum := !sum +. signals.(i) t
  done;
  !sum

let melody instrument pitches beat =
  let notes = Array.map (fun pitch -> times (instrument pitch) (envelope 0.02 beat)) pitches in
  fun t ->
    let index = floor (t /. beat) in
    notes.(int_of_float index mod Array.length notes) (t -. (index *. beat))

let low_pass signal weight =
  let level = ref 0. in
  fun t ->
    level := !level +. ((signal t -. !level) *. weight);
    !level

let () =
  let organ pitch = mix [| triangle pitch; gain (triangle (pitch *. 2.)) 0.5; gain (square (pitch *. 3.)) 0.1 |] in
  let violin pitch = vibrato (saw pitch) (gain (triangle 6.) 0.0004) in
  let lead = melody violin [| 440.; 493.88; 523.25; 659.26; 587.33; 523.25; 392. |] 0.25 in
  let chords = melody organ [| 220.; 174.61; 261.63; 196. |] 1. in
  let bass = low_pass (melody square [| 55.; 82.41; 65.41 |] 0.5) 0.05 in
  let song = shape (mix [| lead; gain (delay lead 0.375) 0.4; chords; bass |]) (fun x -> x /. (1. +. abs_float x)) in
  let loudness = ref 0 and crossings = ref 0 and last = ref 0 in
  for i = 0 to 800000 - 1 do
    let sample = int_of_float (floor (song (float i /. 44100.) *. 32767.)) in
    loudness := !loudness + abs sample;
    if !last < 0 && sample >= 0 then incr crossings;
    last := sample
  done;
  Printf.printf "%d %d\n" !loudness !crossings
