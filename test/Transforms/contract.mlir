// RUN: tile-opt %s --tile-contract | FileCheck %s

// CHECK-LABEL: @fuses
// CHECK-NEXT: math.fma %arg0, %arg1, %arg2
func.func @fuses(%a: f32, %b: f32, %c: f32) -> f32 {
  %product = arith.mulf %a, %b : f32
  %sum = arith.addf %c, %product : f32
  return %sum : f32
}

// CHECK-LABEL: @product_is_needed_too
// CHECK-NOT: math.fma
func.func @product_is_needed_too(%a: f32, %b: f32) -> f32 {
  %product = arith.mulf %a, %b : f32
  %sum = arith.addf %product, %product : f32
  return %sum : f32
}

// CHECK-LABEL: @subtracts
// CHECK-NEXT: %[[NEGATED:.*]] = arith.negf %arg0
// CHECK-NEXT: math.fma %[[NEGATED]], %arg1, %arg2
func.func @subtracts(%a: f64, %b: f64, %c: f64) -> f64 {
  %product = arith.mulf %a, %b : f64
  %difference = arith.subf %c, %product : f64
  return %difference : f64
}

// CHECK-LABEL: @turned_off
// CHECK-NOT: math.fma
func.func @turned_off(%a: f32, %b: f32, %c: f32) -> f32 attributes {tile.no_contract} {
  %product = arith.mulf %a, %b : f32
  %sum = arith.addf %product, %c : f32
  return %sum : f32
}
