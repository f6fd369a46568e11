// Tiles in a GPU's shared memory, and the channels that bring them there ahead of their use.

def Tile_Channel : ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<255>]>;

def Tile_StashOp : Tile_Op<"stash", [MemoryEffects<[MemWrite]>]> {
  let summary = "Puts a tile into shared memory";
  let description = [{
    `tile-allocate-shared` chooses the `offset`, and `tile-place-barriers` orders it with its readers.

    ```mlir
    %stashed = tile.stash %factor : tensor<64x64xf16> -> !tile.shared<tensor<64x64xf16>>
    ```
  }];
  let arguments = (ins Tile_AnyTile:$source, OptionalAttr<I32Attr>:$offset);
  let results = (outs Tile_SharedType:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$source), [{
    build($_builder, $_state, SharedType::get(source.getType()), source, nullptr);
  }]>];
  let assemblyFormat = "$source (`at` $offset^)? attr-dict `:` type($source) `->` qualified(type($result))";
  let hasVerifier = 1;
}

def Tile_UnstashOp : Tile_Op<"unstash", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads a tile from shared memory, in any layout";
  let arguments = (ins Tile_SharedType:$source);
  let results = (outs Tile_AnyTile:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source)) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_SendOp : Tile_Op<"send", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Puts a tile into the next stage of a channel, once that is free";
  let description = [{
    A *channel* is a ring of stages in shared memory, from a kernel's *loader* to the kernel. The tile
    comes straight from a `tile.load`. Where it can, it bypasses the registers, and the loader goes on.

    ```mlir
    tile.send %factor to 0 : tensor<64x64xf16>
    ```
  }];
  let arguments = (ins Tile_AnyTile:$source, Tile_Channel:$channel);
  let hasVerifier = 1;
  let assemblyFormat = "$source `to` $channel attr-dict `:` type($source)";
  let extraClassDeclaration = [{
    /// The load that only makes this op's tile, with nothing between the two; or null.
    LoadOp getLoad();
  }];
}

def Tile_ReceiveOp : Tile_Op<"receive", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits for the next tile of a channel";
  let description = [{
    ```mlir
    %received = tile.receive 0 : !tile.shared<tensor<64x64xf16>>
    ```
  }];
  let arguments = (ins Tile_Channel:$channel);
  let results = (outs Tile_SharedType:$result);
  let assemblyFormat = "$channel attr-dict `:` qualified(type($result))";
}

def Tile_TurnOp : Tile_Op<"turn", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits for this warpgroup's turn at the tensor cores, or with `pass` gives it to the next";
  let description = [{
    It changes no result. Left alone, warpgroups fall into step: they multiply together, and then
    leave the tensor cores idle together. Taking turns, one multiplies while another computes.

    ```mlir
    tile.turn pass
    ```
  }];
  let arguments = (ins UnitAttr:$pass);
  let assemblyFormat = "(`pass` $pass^)? attr-dict";
}

def Tile_ReleaseOp : Tile_Op<"release", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Frees the stage of the oldest tile that was received and is not yet released";
  let description = [{
    ```mlir
    tile.release 0 if %flag
    ```
  }];
  let arguments = (ins Tile_Channel:$channel, I1:$condition);
  let assemblyFormat = "$channel `if` $condition attr-dict";
}
