// The matrix product, and the forms that it takes on its way to a target.

def Tile_DotOp : Tile_Op<"dot", [Pure, AllTypesMatch<["result", "addend"]>]> {
  let summary = "`a` times `b`, plus `addend`";
  let description = [{
    All three are matrices, or batches of them along a first dimension. `i8` adds up in `i32` and
    `f64` in `f64`. All other floats add up in `f32`, and the two kinds of fp8 may be mixed. The order
    of the sums is unspecified. With `tf32`, a target may drop the low 13 bits of `f32` factors.

    ```mlir
    %product = tile.dot %factor, %factor, %addend : tensor<64x64xf16>, tensor<64x64xf16> -> tensor<64x64xf32>
    ```
  }];
  let arguments = (ins Tile_AnyTile:$a, Tile_AnyTile:$b, Tile_AnyTile:$addend, UnitAttr:$tf32);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "(`tf32` $tf32^)? $a `,` $b `,` $addend attr-dict `:` type($a) `,` type($b) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_ScratchDotOp : Tile_Op<"scratch_dot", [MemoryEffects<[MemRead, MemWrite]>, SameTypeOperands]> {
  let summary = "A `tile.dot` on the CPU, between matrices in scratch memory";
  let description = [{
    `sizes` are the batches, rows, columns and depth. `a` and `sums` are in row-major order, and `b` is
    in panels of 32 columns. The product is added to `sums`, or with `overwrite` replaces them.
  }];
  let arguments = (ins Tile_PointerType:$a, Tile_PointerType:$b, Tile_PointerType:$sums,
                       ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<4>]>:$sizes,
                       UnitAttr:$overwrite);
  let assemblyFormat = "(`overwrite` $overwrite^)? $a `,` $b `,` $sums $sizes attr-dict `:` qualified(type($a))";
  let extraClassDeclaration = "static constexpr int64_t panelColumns = 32;";
  let hasVerifier = 1;
}

def Tile_Factor : AnyTypeOf<[Tile_AnyTile, Tile_SharedType]>;

def Tile_MmaOp : Tile_Op<"mma", [MemoryEffects<[MemRead]>, AllTypesMatch<["result", "addend"]>]> {
  let summary = "A `tile.dot` on a GPU, with the instructions chosen";
  let description = [{
    | `unit` | Instruction | Takes |
    |---|---|---|
    | `thread` | Multiply-adds | `f32`, `f64` and `i32` |
    | `warp` | `mma.sync` | A depth of 32 bytes or more, and no fp8 |
    | `warpgroup` | `wgmma`, on sm_90 | The same with fp8, from 64 rows and 16 columns on. Only 16-bit factors may lie with their depth along the slow axis. |

    A factor with `transpose_a` or `transpose_b` is given as its transpose. Tensor cores take `a` from registers
    too, and `mma.sync` also `b`. `f32` is TF32 on tensor cores.
    With `whole_rows`, warps share a row only if there are too few rows.
    A `warpgroup` product runs in the background until a `tile.mma_wait`.
  }];
  let arguments = (ins Tile_MmaUnit:$unit, Tile_Factor:$a, Tile_Factor:$b, Tile_AnyTile:$addend,
                       UnitAttr:$transpose_a, UnitAttr:$transpose_b, UnitAttr:$whole_rows);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$unit $a `,` $b `,` $addend attr-dict `:` type($a) `,` type($b) `->` type($result)";
  let extraClassDeclaration = "bool isAsync() { return getUnit() == MmaUnit::Warpgroup; }";
  let hasVerifier = 1;
}

def Tile_MmaWaitOp : Tile_Op<"mma_wait", [
    MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits until at most `pending` products run in the background";
  let description = [{
    They end in the order of their start. The results of those that have ended pass through this op.
    Before it, only another `tile.mma` may use one, as its addend.
  }];
  let arguments = (ins I32Attr:$pending, Variadic<Tile_AnyTile>:$inputs);
  let results = (outs Variadic<Tile_AnyTile>:$outputs);
  let assemblyFormat = "$pending (`for` $inputs^ `:` type($inputs) `->` type($outputs))? attr-dict";
  let hasVerifier = 1;
}
