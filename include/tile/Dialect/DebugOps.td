// Run-time checks and printing.

def Tile_AssertOp : Tile_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the program and fails the launch unless the condition holds";
  let description = [{
    The condition is a scalar, so all threads of the program stop together, before any of them
    makes the access that it guards.

    ```mlir
    tile.assert %flag, "the index is in range"
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
  let hasCanonicalizeMethod = 1;
}

def Tile_PrintOp : Tile_Op<"print", [MemoryEffects<[MemWrite]>, SameOperandsShape]> {
  let summary = "Calls `printf` once for each element";
  let description = [{
    The format has one conversion for each operand: `%d`, `%u` or `%x` for `i32`, the same with `ll`
    for `i64`, and `%g` for `f64`. The order of the lines is unspecified.

    ```mlir
    tile.print "offset %d\n"(%offsets) : tensor<128xi32>
    ```
  }];
  let arguments = (ins StrAttr:$format, Variadic<Tile_Value>:$inputs);
  let assemblyFormat = "$format `(` $inputs `)` attr-dict `:` type($inputs)";
  let hasVerifier = 1;
}
