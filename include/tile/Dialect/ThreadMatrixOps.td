// What one GPU thread does for a matrix product: tensor-core instructions, and the copies that feed
// them. Each is one PTX instruction, whose rules it follows.

def Tile_ThreadCopyOp : Tile_Op<"thread_copy", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "`cp.async`: starts to fill `size` bytes of shared memory from global memory";
  let description = [{
    `size` is 4, 8 or 16. Only the first `bytes` are read, and the rest becomes zero.

    ```mlir
    tile.thread_copy %n of 16 from %address to %address
    ```
  }];
  let arguments = (ins I64:$target, I64:$source, I32:$bytes, I32Attr:$size);
  let assemblyFormat = "$bytes `of` $size `from` $source `to` $target attr-dict";
}

def Tile_ThreadCopyBoxOp : Tile_Op<"thread_copy_box", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "`cp.async.bulk.tensor`: starts to copy one box of a tensor map to shared memory";
  let description = [{
    `map` counts the function's `tile.tensor_maps`, which lie where its last argument points. Each is
    the bytes of a row, the rows, and the factors of the stride: a constant and numbers of arguments.
  }];
  let arguments = (ins I64:$target, I64:$mbarrier, I32Attr:$map, I32:$x, I32:$y, I32:$low, I32:$high);
  let assemblyFormat = "$map `[` $x `,` $y `,` $low `,` $high `]` `to` $target `signalling` $mbarrier attr-dict";
}

def Tile_ThreadElectOp : Tile_Op<"thread_elect", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "`elect.sync`: true in one lane of the warp";
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_ThreadFenceOp : Tile_Op<"thread_fence", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits for this thread's `copies`, shows its `stores` to `wgmma`, or ends its `loads` ahead of TMA";
  let arguments = (ins Tile_Fence:$kind);
  let assemblyFormat = "$kind attr-dict";
}

def Tile_ThreadMbarrierOp : Tile_Op<"thread_mbarrier", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "One predicated action on the `mbarrier` at an address in shared memory";
  let description = [{
    `init` takes the arrivals of one phase, and `wait` the parity of the phase that must have ended.
    `arrive` arrives for this thread and for so many others. `arrive_later` arrives when the thread's
    copies so far are done. `expect` makes the phase wait for so many bytes of boxes too.

    ```mlir
    tile.thread_mbarrier wait %address, %n if %flag
    ```
  }];
  let arguments = (ins Tile_MbarrierAction:$action, I64:$address, I32:$value, I1:$predicate);
  let assemblyFormat = "$action $address `,` $value `if` $predicate attr-dict";
}

def Tile_ThreadLoadMatrixOp : Tile_Op<"thread_load_matrix", [MemoryEffects<[MemRead]>]> {
  let summary = "`ldmatrix`: 1, 2 or 4 matrices of 8 rows of 16 bytes, with one row's address from each lane";
  let arguments = (ins I64:$address, UnitAttr:$transpose);
  let results = (outs Variadic<I32>:$words);
  let assemblyFormat = "(`transpose` $transpose^)? $address attr-dict `:` type($words)";
  let hasVerifier = 1;
}

def Tile_ThreadMmaOp : Tile_Op<"thread_mma", [MemoryEffects<[MemRead]>]> {
  let summary = "`mma.sync`: 16 rows and 8 columns, with a depth of 32 bytes";
  let description = [{
    The operands are 4 words of `a`, 2 of `b` and 4 sums.
  }];
  let arguments = (ins TypeAttr:$element, Variadic<AnyTypeOf<[I32, F32]>>:$inputs);
  let results = (outs Variadic<AnyTypeOf<[I32, F32]>>:$sums);
  let assemblyFormat = "$element `,` $inputs attr-dict `:` functional-type($inputs, $sums)";
  let hasVerifier = 1;
}

def Tile_ThreadWgmmaOp : Tile_Op<"thread_wgmma", [AttrSizedOperandSegments, MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "`wgmma`: starts a product of 64 rows, in steps with a depth of 32 bytes";
  let description = [{
    Each step has a matrix descriptor in `b`, and in `a` another or 4 words. Without addends the sums
    start at zero. `commit` ends the group of products that `tile.thread_wgmma_wait` counts as one.
  }];
  let arguments = (ins TypeAttr:$element_a, TypeAttr:$element_b, Variadic<AnyTypeOf<[I32, I64]>>:$a, Variadic<I64>:$b,
                       Variadic<AnyTypeOf<[I32, F32]>>:$addends, UnitAttr:$rows_are_fast, UnitAttr:$columns_are_fast,
                       UnitAttr:$commit);
  let results = (outs Variadic<AnyTypeOf<[I32, F32]>>:$sums);
  let assemblyFormat = [{
    $element_a `[` $a `]` $element_b `[` $b `]` `[` $addends `]` attr-dict `:` `[` type($a) `]` functional-type($addends, $sums)
  }];
  let hasVerifier = 1;
}

def Tile_ThreadWgmmaWaitOp : Tile_Op<"thread_wgmma_wait", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "One thread's part of a `tile.mma_wait`";
  let arguments = (ins I32Attr:$pending, Variadic<AnyTypeOf<[I32, F32]>>:$inputs);
  let results = (outs Variadic<AnyTypeOf<[I32, F32]>>:$outputs);
  let assemblyFormat = "$pending (`for` $inputs^ `:` type($inputs) `->` type($outputs))? attr-dict";
  let hasVerifier = 1;
}

def Tile_ThreadRegistersOp : Tile_Op<"thread_registers", [MemoryEffects<[MemWrite]>]> {
  let summary = "`setmaxnreg`: gives each thread of this warpgroup so many registers";
  let arguments = (ins I32Attr:$count);
  let assemblyFormat = "$count attr-dict";
}
