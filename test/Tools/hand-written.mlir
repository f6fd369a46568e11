// A kernel written in the dialect goes to PTX, and runs under the names of its arguments.
// RUN: tile-opt %s --tile-to-ptx | FileCheck %s --check-prefix PTX
// RUN: tile-opt %s --tile-to-gpu --tile-gpu-to-nvvm=arch=80 --tile-emit-ptx=arch=80 | grep sm_80
// RUN: tile-compile %s --emit ptx | grep '.entry halve'
// RUN: for device in sim cpu; do tile-run %s --device $device --grid 'cdiv(n, 4)' data=arange:f32:7 n=6 --print data | FileCheck %s || exit 1; done

// PTX: gpu.binary
// PTX-SAME: .entry halve
// PTX-SAME: cvt.rmi.f32.f32
// CHECK: data = [0, 0, 1, 1, 2, 2, 6]

func.func private @offsets() -> tensor<4xi32> {
  %c4 = arith.constant 4 : i32
  %program = tile.program_id 0
  %start = arith.muli %program, %c4 : i32
  %starts = tile.splat %start : tensor<4xi32>
  %range = tile.arange 0 to 4 : tensor<4xi32>
  %offsets = arith.addi %starts, %range : tensor<4xi32>
  return %offsets : tensor<4xi32>
}

func.func @halve(%data: !tile.ptr<f32>, %n: i32) {
  %offsets = call @offsets() : () -> tensor<4xi32>
  %bound = tile.splat %n : tensor<4xi32>
  %inside = arith.cmpi slt, %offsets, %bound : tensor<4xi32>
  %base = tile.splat %data : tensor<4x!tile.ptr<f32>>
  %pointers = tile.addptr %base, %offsets : tensor<4x!tile.ptr<f32>>, tensor<4xi32>
  %values = tile.load %pointers if %inside : tensor<4x!tile.ptr<f32>>
  %half = arith.constant dense<0.5> : tensor<4xf32>
  %halves = arith.mulf %values, %half : tensor<4xf32>
  %whole = tile.floor %halves : tensor<4xf32>
  tile.store %pointers, %whole if %inside : tensor<4x!tile.ptr<f32>>
  return
}
