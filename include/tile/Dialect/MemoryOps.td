// Pointers, and the accesses through them.

def Tile_AddPtrOp : Tile_ElementwiseOp<"addptr", [AllTypesMatch<["result", "base"]>]> {
  let summary = "Advances pointers by a signed number of elements";
  let description = [{
    ```mlir
    %moved = tile.addptr %pointers, %offsets : tensor<128x!tile.ptr<f32>>, tensor<128xi32>
    ```
  }];
  let arguments = (ins Tile_Pointers:$base, Tile_Integers:$offset);
  let results = (outs Tile_Pointers:$result);
  let assemblyFormat = "$base `,` $offset attr-dict `:` type($result) `,` type($offset)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Tile_PtrCastOp : Tile_ElementwiseOp<"ptr_cast"> {
  let summary = "Reads an address as another pointer type, or converts to or from `i64`";
  let description = [{
    A pointer made from an integer may overlap anything.

    ```mlir
    %bytes = tile.ptr_cast %pointers : tensor<128x!tile.ptr<f32>> -> tensor<128x!tile.ptr<i8>>
    ```
  }];
  let arguments = (ins Tile_Value:$source);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

class Tile_HoldsPointees<string operand>
    : OptionalTypesMatchWith<operand # " holds the pointees", "pointer", operand, "getPointeeType($_self)">;
def Tile_MaskFitsPointer
    : OptionalTypesMatchWith<"mask has the pointer's shape", "pointer", "mask", "getMaskType($_self)">;

def Tile_LoadOp : Tile_Op<"load", [
    AttrSizedOperandSegments, Tile_AccessOpInterface, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    TypesMatchWith<"result holds the pointees", "pointer", "result", "getPointeeType($_self)">,
    Tile_MaskFitsPointer, Tile_HoldsPointees<"other">]> {
  let summary = "Reads the elements whose mask is true";
  let description = [{
    The other elements are not read. They come from `other`, or are zero.

    ```mlir
    %loaded = tile.load %pointers if %mask else %y : tensor<128x!tile.ptr<f32>>
    ```
  }];
  let arguments = (ins Tile_Pointers:$pointer, Optional<Tile_Bools>:$mask, Optional<Tile_Value>:$other,
                       OptionalAttr<Tile_Cache>:$cache, OptionalAttr<Tile_Eviction>:$eviction, UnitAttr:$is_volatile);
  let results = (outs Tile_Value:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$pointer, CArg<"::mlir::Value", "{}">:$mask, CArg<"::mlir::Value", "{}">:$other), [{
    build($_builder, $_state, getPointeeType(pointer.getType()), pointer, mask, other, CacheAttr(), EvictionAttr());
  }]>];
  let assemblyFormat = [{
    $pointer (`if` $mask^)? (`else` $other^)?
    oilist(`cache` $cache | `policy` $eviction | `volatile` $is_volatile) attr-dict `:` type($pointer)
  }];
  let extraClassDeclaration = [{
    bool writes() { return false; }
    bool signals() { return getIsVolatile(); }
  }];
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def Tile_StoreOp : Tile_Op<"store", [
    MemoryEffects<[MemWrite]>, Tile_AccessOpInterface, Tile_MaskFitsPointer,
    TypesMatchWith<"value holds the pointees", "pointer", "value", "getPointeeType($_self)">]> {
  let summary = "Writes the elements whose mask is true";
  let description = [{
    Where several elements have one address, which of them lands there is unspecified.

    ```mlir
    tile.store %pointers, %x if %mask : tensor<128x!tile.ptr<f32>>
    ```
  }];
  let arguments = (ins Tile_Pointers:$pointer, Tile_Value:$value, Optional<Tile_Bools>:$mask,
                       OptionalAttr<Tile_Cache>:$cache, OptionalAttr<Tile_Eviction>:$eviction);
  let builders = [OpBuilder<(ins "::mlir::Value":$pointer, "::mlir::Value":$value, CArg<"::mlir::Value", "{}">:$mask), [{
    build($_builder, $_state, pointer, value, mask, CacheAttr(), EvictionAttr());
  }]>];
  let assemblyFormat = [{
    $pointer `,` $value (`if` $mask^)? oilist(`cache` $cache | `policy` $eviction) attr-dict `:` type($pointer)
  }];
  let extraClassDeclaration = [{
    bool writes() { return true; }
    bool signals() { return false; }
  }];
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def Tile_AtomicOp : Tile_Op<"atomic", [
    AttrSizedOperandSegments, MemoryEffects<[MemRead, MemWrite]>, Tile_AccessOpInterface, Tile_MaskFitsPointer,
    TypesMatchWith<"value holds the pointees", "pointer", "value", "getPointeeType($_self)">,
    TypesMatchWith<"result holds the pointees", "pointer", "result", "getPointeeType($_self)">,
    Tile_HoldsPointees<"expected">]> {
  let summary = "Updates each element whose mask is true in one step, and gives its old value";
  let description = [{
    The other results are zero, and the order of the elements is unspecified. All kinds take 32- and
    64-bit integers. `add` takes floats of 16 bits or more too, and `cas`, which stores where it finds
    `expected`, takes 16-bit integers. The ordering covers all accesses of the program.

    ```mlir
    %before = tile.atomic add relaxed gpu %pointers, %x if %mask : tensor<128x!tile.ptr<f32>>
    ```
  }];
  let arguments = (ins Tile_AtomicKind:$kind, Tile_Ordering:$ordering, Tile_Scope:$scope, Tile_Pointers:$pointer,
                       Tile_Value:$value, Optional<Tile_Bools>:$mask, Optional<Tile_Value>:$expected);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = [{
    $kind $ordering $scope $pointer `,` $value (`expecting` $expected^)? (`if` $mask^)? attr-dict `:` type($pointer)
  }];
  let extraClassDeclaration = [{
    bool writes() { return true; }
    bool signals() { return true; }
  }];
  let hasVerifier = 1;
}

def Tile_ScratchOp : Tile_Op<"scratch"> {
  let summary = "Memory that belongs to this program alone";
  let description = [{
    `tile-strip-mine`, `tl.gather` and `tl.histogram` stage tiles here. The contents start unspecified. On a GPU it is shared
    memory while that lasts, and a workspace in global memory beyond.

    ```mlir
    %staged = tile.scratch 4096 : !tile.ptr<f32>
    ```
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntPositive]>:$elements);
  let results = (outs Res<Tile_PointerType, "", [MemAlloc]>:$result);
  let assemblyFormat = "$elements attr-dict `:` qualified(type($result))";
}

def Tile_BarrierOp : Tile_Op<"barrier", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits until all threads of this program have arrived";
  let description = [{
    Their earlier accesses are then visible to each other. Other programs in the block go on, which
    is why this is not `gpu.barrier`. `tile-place-barriers` adds all that program order needs.
    In per-thread IR it may be for only a `team` of `threads`: a kernel, its loader, or one warp.

    ```mlir
    tile.barrier
    ```
  }];
  let arguments = (ins DefaultValuedOptionalAttr<I32Attr, "0">:$team, OptionalAttr<I32Attr>:$threads);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, 0U, nullptr); }]>];
  let assemblyFormat = "attr-dict";
}
