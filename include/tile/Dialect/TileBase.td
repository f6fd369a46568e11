// The dialect, and the types, attributes and interfaces that its ops share.
#ifndef TILE_BASE_TD
#define TILE_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tile::ir";
  let summary = "Programs that work on whole tiles";
  let description = [{
    A kernel is a public `func.func` with no results. It describes one *program*, and a launch runs
    it once for each point of a grid. A *tile* is a builtin tensor whose dimensions are powers of
    two, with at most 2^20 elements, so each bit of an element's row-major index belongs to one
    dimension. Analyses and layouts are stated in those *index bits*.

    Arithmetic and control flow are upstream's `arith`, `math`, `scf` and `func`. They never trap
    and are never poison here: `x / 0` is 0, `x % 0` is `x`, the lowest integer over -1 wraps, a
    shift past the width shifts everything out, and float to integer saturates with NaN as 0. The
    memory operations of one program take effect in the order written.

    What can be written in the language has no op, on purpose: `cdiv`, `sigmoid` and Philox are in
    `python-free-dsl/stdlib`.

    | Attribute | On | Meaning |
    |---|---|---|
    | `tile.version` | module | The format version, 1. |
    | `tile.parameters` | kernel | The names of all parameters in order, constants included. |
    | `tile.constants` | kernel | The values of the constant parameters, as source text. |
    | `tile.num_warps` | kernel | A hint for the warps of one program. |
    | `tile.num_stages` | kernel | A hint for the tiles of one load that are in shared memory at a time. |
    | `tile.extents` | kernel | The buffers whose bytes its last arguments hold, for bounds checks. |
    | `tile.no_contract` | kernel | Multiplies and adds stay apart. |
    | `tile.disjoint` | kernel | Promise: no written buffer overlaps another argument. |
    | `tile.small_buffers` | kernel | Promise: offsets fit in 32 bits, and so does `program_id(0)` times the largest tile. |
    | `tile.name` | argument | Its name; by default, its SSA name in the file. |
    | `tile.type` | argument | Its type in a signature, where the IR type does not tell: `"*u8"`, `"*i1"`, `"float"`. |
    | `tile.multiple_of` | argument | Promise: this power of two divides the integer or the address. |
    | `tile.is_one` | argument | Promise: the integer is 1. |
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits>;

def Tile_PointerType : TypeDef<Tile_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer";
  let description = [{
    The 64-bit address of an integer or a float. A bool buffer is a `!tile.ptr<i8>`.
  }];
  let parameters = (ins "::mlir::Type":$pointee);
  let builders = [TypeBuilderWithInferredContext<(ins "::mlir::Type":$pointee), [{
    return $_get(pointee.getContext(), pointee);
  }]>];
  let assemblyFormat = "`<` $pointee `>`";
  let genVerifyDecl = 1;
}

def Tile_SharedType : TypeDef<Tile_Dialect, "Shared"> {
  let mnemonic = "shared";
  let summary = "shared tile";
  let description = [{
    A matrix, or a batch of them, in a GPU's shared memory, as in `!tile.shared<tensor<64x64xf16>>`.
    It is cut into strips of columns that are at most 128 bytes wide. Each strip is in row-major order,
    with the XOR swizzle that `wgmma` reads and that keeps `ldmatrix` free of bank conflicts.
  }];
  let parameters = (ins "::mlir::Type":$tile);
  let builders = [TypeBuilderWithInferredContext<(ins "::mlir::Type":$tile), [{
    return $_get(tile.getContext(), tile);
  }]>];
  let assemblyFormat = "`<` $tile `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The period of the swizzle.
    static constexpr uint32_t alignment = 1024;
    /// A multiple of `alignment`.
    uint32_t getBytes() const;
  }];
}

def Tile_LayoutAttr : AttrDef<Tile_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Which thread holds each element of a tile, and in which register";
  let description = [{
    Each register, lane and warp bit names one index bit, or -1 where threads hold copies. In
    `#tile.layout<register = [0, 1], lane = [2, 3, 4, 5, 6], warp = [-1]>`, each lane holds 4
    neighbouring elements of a tile of 128, and two warps hold the same values.
  }];
  let parameters = (ins ArrayRefParameter<"int8_t">:$registers, ArrayRefParameter<"int8_t">:$threads);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

class Tile_Enum<string name, string summary, list<I32EnumAttrCase> cases> : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::tile::ir";
}

def Tile_Cache : Tile_Enum<"Cache", "PTX cache operator", [
  I32EnumAttrCase<"ca", 0>, I32EnumAttrCase<"cg", 1>, I32EnumAttrCase<"cs", 2>,
  I32EnumAttrCase<"cv", 3>, I32EnumAttrCase<"wb", 4>, I32EnumAttrCase<"wt", 5>]>;

def Tile_Eviction : Tile_Enum<"Eviction", "cache eviction priority", [
  I32EnumAttrCase<"evict_first", 0>, I32EnumAttrCase<"evict_last", 1>]>;

def Tile_AtomicKind : Tile_Enum<"AtomicKind", "atomic update", [
  I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"And", 1, "and">, I32EnumAttrCase<"Or", 2, "or">,
  I32EnumAttrCase<"Xor", 3, "xor">, I32EnumAttrCase<"Max", 4, "max">, I32EnumAttrCase<"Min", 5, "min">,
  I32EnumAttrCase<"UMax", 6, "umax">, I32EnumAttrCase<"UMin", 7, "umin">,
  I32EnumAttrCase<"Exchange", 8, "xchg">, I32EnumAttrCase<"CompareExchange", 9, "cas">]>;

def Tile_Ordering : Tile_Enum<"Ordering", "memory ordering", [
  I32EnumAttrCase<"relaxed", 0>, I32EnumAttrCase<"acquire", 1>, I32EnumAttrCase<"release", 2>,
  I32EnumAttrCase<"acq_rel", 3>]>;

def Tile_Scope : Tile_Enum<"Scope", "the threads that an atomic is ordered with", [
  I32EnumAttrCase<"cta", 0>, I32EnumAttrCase<"gpu", 1>, I32EnumAttrCase<"sys", 2>]>;

def Tile_Space : Tile_Enum<"Space", "memory space", [
  I32EnumAttrCase<"Global", 0, "global">, I32EnumAttrCase<"Shared", 1, "shared">]>;

def Tile_ShuffleMode : Tile_Enum<"ShuffleMode", "how a shuffle names its source lane", [
  I32EnumAttrCase<"Xor", 0, "xor">, I32EnumAttrCase<"Index", 1, "index">]>;

def Tile_MmaUnit : Tile_Enum<"MmaUnit", "who runs one instruction of a matrix product", [
  I32EnumAttrCase<"Thread", 0, "thread">, I32EnumAttrCase<"Warp", 1, "warp">,
  I32EnumAttrCase<"Warpgroup", 2, "warpgroup">]>;
def Tile_Fence : Tile_Enum<"Fence", "what a fence orders", [
  I32EnumAttrCase<"Copies", 0, "copies">, I32EnumAttrCase<"Stores", 1, "stores">,
  I32EnumAttrCase<"Loads", 2, "loads">]>;
def Tile_MbarrierAction : Tile_Enum<"MbarrierAction", "action on an mbarrier", [
  I32EnumAttrCase<"Init", 0, "init">, I32EnumAttrCase<"Arrive", 1, "arrive">,
  I32EnumAttrCase<"ArriveLater", 2, "arrive_later">, I32EnumAttrCase<"Wait", 3, "wait">,
  I32EnumAttrCase<"Expect", 4, "expect">]>;

def Tile_AnyTile : Type<CPred<"::tile::ir::isTileType($_self)">, "tile", "::mlir::RankedTensorType">;
def Tile_Integer : SignlessIntOfWidths<[1, 8, 16, 32, 64]>;
def Tile_Element : AnyTypeOf<[Tile_Integer, AnyFloat, Tile_PointerType], "scalar">;

class Tile_ScalarOrTileOf<Type element, string summary> : Type<And<[
  Or<[Neg<IsTensorTypePred>, Tile_AnyTile.predicate]>,
  SubstLeaves<"$_self", "::mlir::getElementTypeOrSelf($_self)", element.predicate>]>, summary>;

def Tile_Value : Tile_ScalarOrTileOf<Tile_Element, "scalar or tile">;
def Tile_Pointers : Tile_ScalarOrTileOf<Tile_PointerType, "pointer or tile of pointers">;
def Tile_Integers : Tile_ScalarOrTileOf<Tile_Integer, "integer or tile of integers">;
def Tile_Floats : Tile_ScalarOrTileOf<AnyFloat, "float or tile of floats">;
def Tile_Bools : Tile_ScalarOrTileOf<I1, "bool or tile of bools">;

def Tile_ShapeOpInterface : OpInterface<"ShapeOpInterface"> {
  let cppNamespace = "::tile::ir";
  let description = [{
    An op whose result holds the elements of its one operand, rearranged or repeated.
  }];
  let methods = [InterfaceMethod<"For each index bit of the result, that of the source or `noBit`.",
                                 "::tile::ir::BitMap", "getSourceBits">];
}

def Tile_AccessOpInterface : OpInterface<"AccessOpInterface"> {
  let cppNamespace = "::tile::ir";
  let description = [{ An op that reads or writes the memory at a pointer or a tile of pointers. }];
  let methods = [
    InterfaceMethod<"The addresses.", "::mlir::Value", "getPointer">,
    InterfaceMethod<"Which elements are accessed; null for all.", "::mlir::Value", "getMask">,
    InterfaceMethod<"Whether it may change memory.", "bool", "writes">,
    InterfaceMethod<"Whether programs may signal each other through it.", "bool", "signals">];
}

#endif
