// Ops that compute each element from the same element of their operands.

class Tile_ElementwiseOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [Pure, Elementwise]>;

def Tile_WhereOp : Tile_ElementwiseOp<"where", [
    AllTypesMatch<["result", "true_value", "false_value"]>,
    TypesMatchWith<"condition has the result's shape", "result", "condition", "getMaskType($_self)">]> {
  let summary = "Chooses each element from one of two values";
  let description = [{
    ```mlir
    %chosen = tile.where %mask, %x, %y : tensor<128xf32>
    ```
  }];
  let arguments = (ins Tile_Bools:$condition, Tile_Value:$true_value, Tile_Value:$false_value);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = "$condition `,` $true_value `,` $false_value attr-dict `:` type($result)";
  let hasFolder = 1;
}

class Tile_RoundingOp<string mnemonic> : Tile_ElementwiseOp<mnemonic, [SameOperandsAndResultType]> {
  let description = [{
    Exact on every target. Zeros keep their sign, and infinities and NaN pass through.
  }];
  let arguments = (ins Tile_Floats:$operand);
  let results = (outs Tile_Floats:$result);
  let assemblyFormat = "$operand attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Tile_FloorOp : Tile_RoundingOp<"floor"> {
  let summary = "Rounds down to an integer";
}

def Tile_CeilOp : Tile_RoundingOp<"ceil"> {
  let summary = "Rounds up to an integer";
}

def Tile_MathOp : Tile_ElementwiseOp<"math"> {
  let summary = "A libdevice function";
  let description = [{
    The name and the operand types select a row of the table in `MathTable.cpp`, which has the
    function's form on each target. It is never contracted or replaced by a fast form.

    ```mlir
    %quotient = tile.math "div_rz"(%x, %y) : (tensor<128xf32>, tensor<128xf32>) -> tensor<128xf32>
    ```
  }];
  let arguments = (ins StrAttr:$function, Variadic<Tile_Value>:$inputs);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = "$function `(` $inputs `)` attr-dict `:` functional-type($inputs, $result)";
  let hasVerifier = 1;
}

def Tile_QuotientOp : Tile_ElementwiseOp<"quotient", [SameOperandsAndResultType]> {
  let summary = "Divides by multiplying with a reciprocal";
  let description = [{
    The high half of the unsigned product of `dividend` and `multiplier`, shifted right by `shift`
    modulo the width. It never falls as the dividend rises, so a run of addresses whose ends have
    one quotient keeps its wide access.

    ```mlir
    %rows = tile.quotient %n, %n, %n : i32
    ```
  }];
  let arguments = (ins Tile_Integers:$dividend, Tile_Integers:$multiplier, Tile_Integers:$shift);
  let results = (outs Tile_Integers:$result);
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

def Tile_HintOp : Tile_ElementwiseOp<"hint", [SameOperandsAndResultType]> {
  let summary = "Returns its operand, with the author's promises about it";
  let description = [{
    Each list has one power of two for each dimension, or one for a scalar. `contiguous` says that
    aligned groups of that many elements rise by one; `multiple_of` that it divides the first
    element of each rising group (in bytes, for pointers). A false promise gives unspecified
    accesses. `wraps` marks an explicit cast, where `tile-widen-offsets` stops. A hint that promises
    nothing may have any type, and keeps `tile-contract` from looking through it until it is folded.

    ```mlir
    %promised = tile.hint %offsets multiple_of [16] contiguous [16] : tensor<128xi32>
    ```
  }];
  let arguments = (ins Tile_Value:$operand, OptionalAttr<DenseI64ArrayAttr>:$multiple_of, OptionalAttr<DenseI64ArrayAttr>:$contiguous, UnitAttr:$wraps);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = [{
    $operand (`multiple_of` $multiple_of^)? (`contiguous` $contiguous^)? (`wraps` $wraps^)? attr-dict `:` type($result)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Tile_InlineAsmOp : Tile_Op<"inline_asm", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "PTX, applied to `pack` elements at a time";
  let description = [{
    As Triton's `inline_asm_elementwise`: elements narrower than 32 bits are packed into registers,
    and which elements go together is unspecified. Only the `cuda` target runs it.

    ```mlir
    %reversed = tile.inline_asm "brev.b32 $0, $1;", "=r,r" pack 1 pure (%offsets)
        : (tensor<128xi32>) -> tensor<128xi32>
    ```
  }];
  let arguments = (ins StrAttr:$text, StrAttr:$constraints, ConfinedAttr<I32Attr, [IntPowerOf2, IntMaxValue<32>]>:$pack,
                       UnitAttr:$pure, Variadic<Tile_Value>:$inputs);
  let results = (outs Variadic<Tile_Value>:$outputs);
  let assemblyFormat = [{
    $text `,` $constraints `pack` $pack (`pure` $pure^)? ` ` `(` $inputs `)` attr-dict `:`
    functional-type($inputs, $outputs)
  }];
  let extraClassDeclaration = [{
    /// The PTX registers that `pack` elements of this type take.
    ::llvm::SmallVector<::mlir::Type> getRegisterTypes(::mlir::Type type);
  }];
  let hasVerifier = 1;
}
