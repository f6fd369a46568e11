// RUN: tile-opt %s --tile-simplify | FileCheck %s

// CHECK-LABEL: @uniform_work
// CHECK-NOT: arith.muli
// CHECK: %[[SUM:.*]] = arith.addi %arg1, %arg1 : i32
// CHECK: tile.splat %[[SUM]]
func.func @uniform_work(%p: !tile.ptr<i32>, %n: i32, %one: i32 {tile.is_one}) {
  %ns = tile.splat %n : tensor<8xi32>
  %ones = tile.splat %one : tensor<8xi32>
  %same = arith.muli %ns, %ones : tensor<8xi32>
  %sum = arith.addi %same, %ns : tensor<8xi32>
  %ps = tile.splat %p : tensor<8x!tile.ptr<i32>>
  tile.store %ps, %sum : tensor<8x!tile.ptr<i32>>
  return
}

// The pointers become one offset, and the sum that only feeds itself goes.
// CHECK-LABEL: @variables
// CHECK: scf.for {{.*}} -> (i64)
// CHECK-NOT: arith.addf
func.func @variables(%p: !tile.ptr<f32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %step = arith.constant dense<8> : tensor<8xi32>
  %range = tile.arange 0 to 8 : tensor<8xi32>
  %base = tile.splat %p : tensor<8x!tile.ptr<f32>>
  %first = tile.addptr %base, %range : tensor<8x!tile.ptr<f32>>, tensor<8xi32>
  scf.for %i = %c0 to %n step %c1 iter_args(%at = %first, %unused = %zeros) -> (tensor<8x!tile.ptr<f32>>, tensor<8xf32>) : i32 {
    tile.store %at, %zeros : tensor<8x!tile.ptr<f32>>
    %next = tile.addptr %at, %step : tensor<8x!tile.ptr<f32>>, tensor<8xi32>
    %more = arith.addf %unused, %unused : tensor<8xf32>
    scf.yield %next, %more : tensor<8x!tile.ptr<f32>>, tensor<8xf32>
  }
  return
}
