// RUN: tile-opt %s --tile-explain=values --split-input-file --verify-diagnostics -o /dev/null

func.func @offsets(%n: i32 {tile.multiple_of = 4}, %any: i32) {
  // expected-remark @below {{steps = [1, 2, 4], first is a multiple of 8}}
  %range = tile.arange 8 to 16 : tensor<8xi32>
  %bound = tile.splat %n : tensor<8xi32>
  %other = tile.splat %any : tensor<8xi32>
  // expected-remark @below {{steps = [-1, -2, -4], first is a multiple of 4}}
  %falling = arith.subi %bound, %range : tensor<8xi32>
  // expected-remark @below {{steps = [?, ?, ?], first is a multiple of 32}}
  %strided = arith.muli %range, %bound : tensor<8xi32>
  // A mask is uniform only between multiples of its bound's divisor.
  // expected-remark @below {{steps = [0, 0, ?]}}
  %aligned = arith.cmpi slt, %range, %bound : tensor<8xi32>
  // expected-remark @below {{steps = [?, ?, ?]}}
  %ragged = arith.cmpi slt, %range, %other : tensor<8xi32>
  return
}

// -----

// Signed division rounds a negative run differently, so its steps always need a guard.
func.func @division() {
  // expected-remark @below {{steps = [1, 2, 4]}}
  %range = tile.arange -8 to 0 : tensor<8xi32>
  %four = arith.constant dense<4> : tensor<8xi32>
  // expected-remark @below {{steps = [0*, 0*, ?]}}
  %signed = arith.divsi %range, %four : tensor<8xi32>
  // expected-remark @below {{steps = [0, 0, ?]}}
  %unsigned = arith.divui %range, %four : tensor<8xi32>
  // expected-remark @below {{steps = [1*, 2*, ?], first is a multiple of 4}}
  %rest = arith.remsi %range, %four : tensor<8xi32>
  return
}

// -----

func.func @loop(%n: i32) {
  %c0 = arith.constant 0 : i32
  %c64 = arith.constant 64 : i32
  %c16 = arith.constant 16 : i32
  // expected-remark @below {{first is a multiple of 16}}
  %end = scf.for %i = %c0 to %n step %c64 iter_args(%at = %c64) -> i32 : i32 {
    // expected-remark @below {{first is a multiple of 16}}
    %next = arith.addi %at, %c16 : i32
    scf.yield %next : i32
  }
  return
}
