// Where a program is in the grid, and where an element is in a tile.

class Tile_GridOp<string mnemonic> : Tile_Op<mnemonic, [Pure]> {
  let arguments = (ins ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Tile_ProgramIdOp : Tile_GridOp<"program_id"> {
  let summary = "The program's position on one axis of the grid";
  let description = [{
    ```mlir
    %pid = tile.program_id 0
    ```
  }];
}

def Tile_NumProgramsOp : Tile_GridOp<"num_programs"> {
  let summary = "The grid's extent on one axis";
  let description = [{
    ```mlir
    %programs = tile.num_programs 0
    ```
  }];
}

def Tile_ArangeOp : Tile_Op<"arange", [Pure]> {
  let summary = "The integers from `start` up to, but without, `end`";
  let description = [{
    ```mlir
    %range = tile.arange 0 to 128 : tensor<128xi32>
    ```
  }];
  let arguments = (ins SI32Attr:$start, SI64Attr:$end);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$start `to` $end attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tile_IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "A sum of steps, one for each index bit that is set";
  let description = [{
    Any broadcast, permuted or sliced `tile.arange` is an iota plus a scalar, which is how
    `tile-strip-mine` writes one chunk of it. This one is 0, 1, 0, 1, 64, 65, 64, 65:

    ```mlir
    %pattern = tile.iota [1, 0, 64] : tensor<8xi32>
    ```
  }];
  let arguments = (ins DenseI32ArrayAttr:$steps);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$steps attr-dict `:` type($result)";
  let hasVerifier = 1;
}
