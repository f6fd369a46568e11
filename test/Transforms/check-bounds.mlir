// RUN: tile-opt %s --tile-check-bounds | FileCheck %s
// RUN: tile-opt %s --tile-check-bounds=only=1 | FileCheck %s --check-prefix ONLY
// RUN: tile-opt %s --tile-check-bounds --tile-to-ptx | grep atom.global.sys.cas

// CHECK-LABEL: @copy
// CHECK-SAME: %[[FROM:[^ ]*]]: i64, %[[TO:[^ ]*]]: i64) attributes {tile.extents = array<i32: 0, 1>}
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %[[OFFSET:[^,]*]], %[[FROM]]
// CHECK: %[[MASK:.*]] = arith.andi %arg2, %[[INSIDE]]
// CHECK: tile.load %{{.*}} if %[[MASK]]
// CHECK: tile.report "load of 4 bytes" at %[[OFFSET]] of 0 with %[[FROM]]
// CHECK: tile.report "store of 4 bytes" at %{{.*}} of 1 with %[[TO]]
// ONLY-LABEL: @copy
// ONLY-SAME: tile.extents = array<i32: 1>
// ONLY: tile.load %{{.*}} if %arg2
// ONLY: tile.report "store
func.func @copy(%from: !tile.ptr<f32>, %to: !tile.ptr<f32>, %wanted: i1) {
  %i = tile.program_id 0
  %source = tile.addptr %from, %i : !tile.ptr<f32>, i32
  %target = tile.addptr %to, %i : !tile.ptr<f32>, i32
  %value = tile.load %source if %wanted : !tile.ptr<f32>
  tile.store %target, %value : !tile.ptr<f32>
  return
}

// CHECK-LABEL: @from_an_integer
// CHECK-NOT: tile.report
func.func @from_an_integer(%address: i64, %value: f32) {
  %pointer = tile.ptr_cast %address : i64 -> !tile.ptr<f32>
  tile.store %pointer, %value : !tile.ptr<f32>
  return
}
