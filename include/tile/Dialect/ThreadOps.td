// What one GPU thread does, beside upstream's `gpu` ops. Each is lowered to nvvm and to the simulator.

def Tile_Register : AnyTypeOf<[AnySignlessInteger, AnyFloat, FixedVectorOfRank<[1]>], "scalar or vector">;

def Tile_ThreadLoadOp : Tile_Op<"thread_load", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>, AllTypesMatch<["result", "other"]>]> {
  let summary = "One predicated load of 1 to 16 bytes";
  let description = [{
    The address is a multiple of the size. If the predicate is false, the result is `other`.

    ```mlir
    %word = tile.thread_load global %address if %flag else %n : i32
    ```
  }];
  let arguments = (ins Tile_Space:$space, I64:$address, I1:$predicate, Tile_Register:$other,
                       OptionalAttr<Tile_Cache>:$cache, OptionalAttr<Tile_Eviction>:$eviction, UnitAttr:$is_volatile);
  let results = (outs Tile_Register:$result);
  let assemblyFormat = [{
    $space $address `if` $predicate `else` $other
    oilist(`cache` $cache | `policy` $eviction | `volatile` $is_volatile) attr-dict `:` type($result)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Tile_ThreadStoreOp : Tile_Op<"thread_store", [MemoryEffects<[MemWrite]>]> {
  let summary = "One predicated store of 1 to 16 bytes";
  let description = [{
    ```mlir
    tile.thread_store shared %address, %n if %flag : i32
    ```
  }];
  let arguments = (ins Tile_Space:$space, I64:$address, Tile_Register:$value, I1:$predicate,
                       OptionalAttr<Tile_Cache>:$cache, OptionalAttr<Tile_Eviction>:$eviction);
  let assemblyFormat = [{
    $space $address `,` $value `if` $predicate oilist(`cache` $cache | `policy` $eviction) attr-dict `:` type($value)
  }];
  let hasVerifier = 1;
}

def Tile_ThreadAtomicOp : Tile_Op<"thread_atomic", [
    MemoryEffects<[MemRead, MemWrite]>, AllTypesMatch<["result", "value", "expected"]>]> {
  let summary = "One predicated element of a `tile.atomic`";
  let description = [{
    Only `cas` looks at `expected`. Where a thread has several elements, `element` counts them, and
    they share the fence of the first.

    ```mlir
    %old = tile.thread_atomic max relaxed gpu global %address, %n expecting %n if %flag : i32
    ```
  }];
  let arguments = (ins Tile_AtomicKind:$kind, Tile_Ordering:$ordering, Tile_Scope:$scope, Tile_Space:$space,
                       I64:$address, Tile_Element:$value, Tile_Element:$expected, I1:$predicate,
                       OptionalAttr<I32Attr>:$element);
  let results = (outs Tile_Element:$result);
  let assemblyFormat = [{
    $kind $ordering $scope $space $address `,` $value `expecting` $expected `if` $predicate attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_ThreadShuffleOp : Tile_Op<"thread_shuffle", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "The value that another lane of this program holds";
  let description = [{
    Lanes are counted within the program's part of the warp, and only those take part. That is what
    `gpu.shuffle` cannot say: its width of 8 names lanes 0 to 7 of the warp.

    ```mlir
    %partner = tile.thread_shuffle xor %n, %n
    ```
  }];
  let arguments = (ins Tile_ShuffleMode:$mode, I32:$value, I32:$lane);
  let results = (outs I32:$result);
  let assemblyFormat = "$mode $value `,` $lane attr-dict";
}

def Tile_SharedBaseOp : Tile_Op<"shared_base", [Pure]> {
  let summary = "The address of the block's dynamic shared memory";
  let description = [{
    ```mlir
    %shared = tile.shared_base
    ```
  }];
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_ThreadFailOp : Tile_Op<"thread_fail", [MemoryEffects<[MemWrite]>]> {
  let summary = "Reports a failed assertion and ends the thread, or reports an access and goes on";
  let description = [{
    It fills in the `FaultRecord` at `status`. A trap would ruin the CUDA context. An access has the
    record's last three fields as its `details`.

    ```mlir
    tile.thread_fail "the index is in range" to %address program %n, %n, %n
    ```
  }];
  let arguments = (ins StrAttr:$message, I64:$status, I32:$x, I32:$y, I32:$z, Variadic<I64>:$details);
  let assemblyFormat = "$message `to` $status `program` $x `,` $y `,` $z (`details` $details^)? attr-dict";
  let hasVerifier = 1;
}
