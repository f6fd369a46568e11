// Ops that combine the elements along an axis.

def Tile_ReduceOp : Tile_Op<"reduce", [RecursiveMemoryEffects, SingleBlock, SameOperandsShape]> {
  let summary = "Combines the elements along one axis";
  let description = [{
    The region takes one scalar of each input, then another of each, and yields their combination.
    It must be associative and commutative: the bits of the axis are removed in an unspecified order,
    which is the same in every launch of one variant. The first scalars always come from the side
    where that bit is clear, so a combiner that yields them picks the first element. Reducing a 1-D
    tile gives a scalar.

    ```mlir
    %sum = tile.reduce %x axis 0 : tensor<128xf32> -> f32 {
    ^bb0(%a: f32, %b: f32):
      %both = arith.addf %a, %b : f32
      tile.yield %both : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_AnyTile>:$inputs, I32Attr:$axis);
  let results = (outs Variadic<Tile_Value>:$outputs);
  let regions = (region SizedRegion<1>:$combiner);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$inputs, "unsigned":$axis)>];
  let assemblyFormat = "$inputs `axis` $axis attr-dict `:` type($inputs) `->` type($outputs) $combiner";
  let extraClassDeclaration = [{
    /// For each index bit of the inputs, that of the outputs, or `noBit` on the axis.
    BitMap getResultBits();
  }];
  let hasRegionVerifier = 1;
}

def Tile_ScanOp : Tile_Op<"scan", [RecursiveMemoryEffects, SingleBlock, SameOperandsShape]> {
  let summary = "Combines each element with all before it along one axis";
  let description = [{
    The combiner must be associative, and need not be commutative: its first scalars stand for the
    earlier elements. With `reverse`, those are the ones with the higher index.

    ```mlir
    %sums = tile.scan %x axis 0 : tensor<128xf32> -> tensor<128xf32> {
    ^bb0(%a: f32, %b: f32):
      %both = arith.addf %a, %b : f32
      tile.yield %both : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_AnyTile>:$inputs, I32Attr:$axis, UnitAttr:$reverse);
  let results = (outs Variadic<Tile_AnyTile>:$outputs);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = "$inputs `axis` $axis (`reverse` $reverse^)? attr-dict `:` type($inputs) `->` type($outputs) $combiner";
  let hasRegionVerifier = 1;
}

def Tile_MaskTestOp : Tile_Op<"mask_test"> {
  let summary = "Chooses between versions of code that do the same to each element";
  let description = [{
    With `all`, true says that the mask is true everywhere; without, false says that it is false
    everywhere. The other answer is always allowed. Where the versions need no communication, each
    warp gets the answer for its own elements, so two tests are never merged.

    ```mlir
    %whole = tile.mask_test all %mask : tensor<128xi1>
    ```
  }];
  let arguments = (ins UnitAttr:$all, Tile_Bools:$mask);
  let results = (outs Res<I1, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`all` $all^)? $mask attr-dict `:` type($mask)";
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator, ParentOneOf<["ReduceOp", "ScanOp"]>]> {
  let summary = "The results of a combiner";
  let arguments = (ins Variadic<Tile_Element>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
