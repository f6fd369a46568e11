// RUN: tile-opt %s --tile-expand-arithmetic | FileCheck %s --check-prefixes CHECK,HOST
// RUN: tile-opt %s --tile-expand-arithmetic=arch=90 | FileCheck %s --check-prefixes CHECK,GPU

// CHECK-LABEL: @unknown_divisor
// CHECK: %[[SAFE:.*]] = arith.select
// CHECK: arith.divsi %arg0, %[[SAFE]]
func.func @unknown_divisor(%x: i32, %y: i32) -> i32 {
  %quotient = arith.divsi %x, %y : i32
  return %quotient : i32
}

// CHECK-LABEL: @known_divisor
// CHECK-NOT: arith.select
func.func @known_divisor(%x: i32) -> i32 {
  %c7 = arith.constant 7 : i32
  %quotient = arith.divsi %x, %c7 : i32
  %shifted = arith.shli %quotient, %c7 : i32
  return %shifted : i32
}

// CHECK-LABEL: @functions
// HOST: llvm.call @tile_exp_ff
// GPU: ex2.approx
// HOST: llvm.call @tile_div_rz_fff
// GPU: llvm.call @__nv_fdiv_rz
// CHECK: llvm.call_intrinsic "llvm.floor"
func.func @functions(%x: f32) -> f32 {
  %power = math.exp %x : f32
  %quotient = tile.math "div_rz"(%power, %x) : (f32, f32) -> f32
  %whole = math.floor %quotient : f32
  return %whole : f32
}
