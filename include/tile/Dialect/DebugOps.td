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

def Tile_ReportOp : Tile_Op<"report", [
    MemoryEffects<[MemWrite]>, TypesMatchWith<"mask has the offsets' shape", "offsets", "mask", "getMaskType($_self)">]> {
  let summary = "Fails the launch with an out-of-bounds access if the mask is true anywhere";
  let description = [{
    The `offsets` and the `extent` are in bytes, from the start of the buffer that the kernel's
    argument numbered `parameter` points at. The program goes on, so that no other waits for it in
    vain. Only one report of a launch is kept, so they may be reordered.

    ```mlir
    tile.report "load of 4 bytes" at %address of 0 with %address if %flag : i64
    ```
  }];
  let arguments = (ins Tile_Bools:$mask, AnyTypeOf<[I64, RankedTensorOf<[I64]>]>:$offsets, I64:$extent,
                       I32Attr:$parameter, StrAttr:$access);
  let assemblyFormat = "$access `at` $offsets `of` $parameter `with` $extent `if` $mask attr-dict `:` type($offsets)";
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
