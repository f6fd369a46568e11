// RUN: tile-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @constant_masks
// CHECK-SAME: (%[[P:.*]]: tensor<8x!tile.ptr<f32>>, %[[X:.*]]: tensor<8xf32>)
// CHECK-NEXT: %[[V:.*]] = tile.load %[[P]] :
// CHECK-NEXT: return %[[V]], %[[X]]
func.func @constant_masks(%p: tensor<8x!tile.ptr<f32>>, %x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %yes = arith.constant dense<true> : tensor<8xi1>
  %no = arith.constant dense<false> : tensor<8xi1>
  %all = tile.load %p if %yes else %x : tensor<8x!tile.ptr<f32>>
  %none = tile.load %p if %no else %x : tensor<8x!tile.ptr<f32>>
  tile.store %p, %x if %no : tensor<8x!tile.ptr<f32>>
  return %all, %none : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @rounding
// CHECK-DAG: arith.constant dense<-2.000000e+00> : tensor<2x4xf32>
// CHECK-DAG: tile.floor
// CHECK-NOT: tile.ceil
func.func @rounding(%x: f32) -> (tensor<2x4xf32>, f32) {
  %c = arith.constant -1.5 : f32
  %tile = tile.splat %c : tensor<4xf32>
  %row = tile.reshape %tile : tensor<4xf32> -> tensor<1x4xf32>
  %matrix = tile.broadcast %row : tensor<1x4xf32> -> tensor<2x4xf32>
  %known = tile.floor %matrix : tensor<2x4xf32>
  %once = tile.floor %x : f32
  %twice = tile.ceil %once : f32
  return %known, %twice : tensor<2x4xf32>, f32
}

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0, %arg1
func.func @identities(%p: !tile.ptr<f32>, %x: tensor<4x8xi32>, %m: tensor<4x8xi1>) -> (!tile.ptr<f32>, tensor<4x8xi32>) {
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  tile.assert %true, "holds"
  %moved = tile.addptr %p, %zero : !tile.ptr<f32>, i32
  %bits = tile.ptr_cast %moved : !tile.ptr<f32> -> i64
  %back = tile.ptr_cast %bits : i64 -> !tile.ptr<f32>
  %same = tile.permute %x [0, 1] : tensor<4x8xi32> -> tensor<4x8xi32>
  %either = tile.where %m, %same, %x : tensor<4x8xi32>
  return %back, %either : !tile.ptr<f32>, tensor<4x8xi32>
}

// An unused volatile load stays, and an unused plain one goes.
// CHECK-LABEL: @volatile
// CHECK-NEXT: tile.load %arg0 volatile
// CHECK-NEXT: return
func.func @volatile(%p: !tile.ptr<i32>) {
  %polled = tile.load %p volatile : !tile.ptr<i32>
  %plain = tile.load %p : !tile.ptr<i32>
  return
}
