// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{op result #0 must be tile}}
  %r = tile.arange 0 to 6 : tensor<6xi32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{arange}}
  %r = tile.arange 0 to 4 : tensor<8xi32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{iota}}
  %r = tile.iota [1, 2] : tensor<8xi32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{maximum value is 2}}
  %r = tile.program_id 3
  return
}

// -----

func.func @f(%p: tensor<8x!tile.ptr<f32>>, %n: i32) {
  // expected-error @below {{needs one offset for each pointer}}
  %r = tile.addptr %p, %n : tensor<8x!tile.ptr<f32>>, i32
  return
}

// -----

func.func @f(%p: tensor<8x!tile.ptr<f32>>, %m: tensor<8xi1>) {
  // expected-error @below {{cannot take i1 offsets}}
  %r = tile.addptr %p, %m : tensor<8x!tile.ptr<f32>>, tensor<8xi1>
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{converts between pointers, or between a pointer and i64}}
  %r = tile.ptr_cast %n : i32 -> !tile.ptr<f32>
  return
}

// -----

func.func @f(%p: tensor<8x!tile.ptr<f32>>, %x: tensor<8xf32>) {
  // expected-error @below {{has an 'else' value but no mask}}
  %r = tile.load %p else %x : tensor<8x!tile.ptr<f32>>
  return
}

// -----

func.func @f(%p: tensor<8x!tile.ptr<f32>>) {
  // expected-error @below {{cannot use the cache operator 'wb'}}
  %r = tile.load %p cache wb : tensor<8x!tile.ptr<f32>>
  return
}

// -----

func.func @f(%p: tensor<8x!tile.ptr<f32>>, %x: tensor<8xf32>) {
  // expected-error @below {{cannot use the cache operator 'ca'}}
  tile.store %p, %x cache ca : tensor<8x!tile.ptr<f32>>
  return
}

// -----

func.func @f(%p: tensor<8x!tile.ptr<f32>>, %x: tensor<8xf32>) {
  // expected-error @below {{there is no atomic 'xor' of 'f32'}}
  %r = tile.atomic xor relaxed gpu %p, %x : tensor<8x!tile.ptr<f32>>
  return
}

// -----

func.func @f(%p: tensor<8x!tile.ptr<f32>>, %x: tensor<8xf32>) {
  // expected-error @below {{has an expected value exactly if it is a 'cas'}}
  %r = tile.atomic add relaxed gpu %p, %x expecting %x : tensor<8x!tile.ptr<f32>>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{must keep the rank}}
  %r = tile.broadcast %x : tensor<8xf32> -> tensor<2x8xf32>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{cannot stretch a dimension of 8 to 16}}
  %r = tile.broadcast %x : tensor<8xf32> -> tensor<16xf32>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{must keep the number of elements}}
  %r = tile.reshape %x : tensor<8xf32> -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{must name each dimension once}}
  %r = tile.permute %x [1] : tensor<8xf32> -> tensor<8xf32>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{has no function 'frob' for these operand types}}
  %r = tile.math "frob"(%x) : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{applies to integers and pointers}}
  %r = tile.hint %x multiple_of [4] : tensor<8xf32>
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{needs one power of two for each dimension}}
  %r = tile.hint %n multiple_of [3] : i32
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{has 1 constraints for 2 registers}}
  %r = tile.inline_asm "", "=r" pack 1 (%n) : (i32) -> i32
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{must be variadic of scalar or tile, but got 'i0'}}
  %r = tile.inline_asm "", "=r,r" pack 1 (%n) : (i32) -> i0
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{packs at most 32 elements}}
  %r = tile.inline_asm "", "=r" pack 2147483648 (%n) : (i32) -> i32
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{has a '$' that names none of its 2 registers}}
  %r = tile.inline_asm "mov.b32 $0, $2;", "=r,r" pack 1 (%n) : (i32) -> i32
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{print}}
  tile.print "%s"(%n) : i32
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{has no axis 1}}
  %r = tile.reduce %x axis 1 : tensor<8xf32> -> f32 {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{needs a combiner that takes two scalars of each input}}
  %r = tile.scan %x axis 0 : tensor<8xf32> -> tensor<8xf32> {
  ^bb0(%a: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @below {{a layout must name each index bit once}}
  %r = tile.splat %n : tensor<4xi32, #tile.layout<register = [0], lane = [0], warp = []>>
  return
}

// -----

func.func @f() {
  // expected-error @below {{cannot point to}}
  %r = tile.scratch 4 : !tile.ptr<i1>
  return
}

// -----

func.func @f(%address: i64, %flag: i1) {
  // expected-error @below {{moves 1, 2, 4, 8 or 16 bytes}}
  tile.thread_store global %address, %flag if %flag : i1
  return
}

// -----

// expected-error @below {{this file has format version 2 : i64, but this release of Tile reads version 1}}
module attributes {tile.version = 2} {}

// -----

// expected-error @below {{'tile.multiple_of' of an argument of type 'i32' cannot be 3}}
func.func private @f(i32 {tile.multiple_of = 3})
