let solve size found =
  let placed = Array.make size 0 and columns = Array.make size false in
  let rising = Array.make (2 * size) false and falling = Array.make (2 * size) false in
  let visited = ref 0 in
  let mark row column taken =
    columns.(column) <- taken;
    rising.(row + column) <- taken;
    falling.(row - column + size) <- taken in
  let rec place row =
    incr visited;
    if row = size then found placed
    else
      for column = 0 to size - 1 do
        if not (columns.(column) || rising.(row + column) || falling.(row - column + size)) then begin
          mark row column true;
          placed.(row) <- column;
          place (row + 1);
          mark row column false
        end
      done in
  place 0;
  !visited

let () =
  let solutions = ref 0 and corners = ref 0 in
  let found board = incr solutions; if board.(0) = 0 then incr corners in
  let visited = List.fold_left (fun sum size -> sum + solve size found) 0 [ 8; 9; 10; 11; 12; 12; 12 ] in
  Printf.printf "%d %d %d\n" !solutions !corners visited
