// Ops that rearrange or repeat elements. `expand_dims`, `ravel` and `trans` are cases of these.

class Tile_ShapeOp<string mnemonic>
    : Tile_Op<mnemonic, [Pure, SameOperandsAndResultElementType, DeclareOpInterfaceMethods<Tile_ShapeOpInterface>]> {
  let arguments = (ins Tile_AnyTile:$source);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Tile_SplatOp : Tile_Op<"splat", [Pure,
    TypesMatchWith<"scalar is the result's element", "result", "scalar", "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "A tile whose elements all equal one scalar";
  let description = [{
    ```mlir
    %bounds = tile.splat %n : tensor<128xi32>
    ```
  }];
  let arguments = (ins Tile_Element:$scalar);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$scalar attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Tile_BroadcastOp : Tile_ShapeOp<"broadcast"> {
  let summary = "Repeats a tile along its dimensions of size 1";
  let description = [{
    ```mlir
    %repeated = tile.broadcast %row : tensor<1x128xf32> -> tensor<4x128xf32>
    ```
  }];
}

def Tile_ReshapeOp : Tile_ShapeOp<"reshape"> {
  let summary = "The same elements in the same row-major order, in another shape";
  let description = [{
    ```mlir
    %matrix = tile.reshape %x : tensor<128xf32> -> tensor<4x32xf32>
    ```
  }];
}

def Tile_PermuteOp : Tile_ShapeOp<"permute"> {
  let summary = "Reorders dimensions";
  let description = [{
    Dimension `i` of the result is dimension `order[i]` of the source.

    ```mlir
    %column = tile.permute %row [1, 0] : tensor<1x128xf32> -> tensor<128x1xf32>
    ```
  }];
  let arguments = (ins Tile_AnyTile:$source, DenseI32ArrayAttr:$order);
  let assemblyFormat = "$source $order attr-dict `:` type($source) `->` type($result)";
}

def Tile_ConvertLayoutOp : Tile_Op<"convert_layout", [Pure, SameOperandsAndResultShape, SameOperandsAndResultElementType]> {
  let summary = "Moves a tile's elements between threads";
  let description = [{
    `tile-assign-layouts` makes it where two layouts conflict. It costs nothing if each thread
    already holds what it needs, and goes through shared memory otherwise.
  }];
  let arguments = (ins Tile_AnyTile:$source);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasFolder = 1;
}
