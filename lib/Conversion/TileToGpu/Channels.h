// The rings of stages through which a loader sends tiles to its kernel.
//
// Each stage has two mbarriers. It is *full* when all of the loader's threads have arrived, or one
// warp for them, and *empty* when all of the kernel's warps have. Both sides count their own way
// round the ring.
#pragma once

#include "TileToGpu/Boxes.h"
#include "TileToGpu/Program.h"
#include "tile/Analysis/Occupancy.h"

namespace tile::ir {

class Channels {
public:
  /// Takes their memory from the kernel's.
  explicit Channels(Program &kernel);

  LogicalResult lowerSend(Program &loader, SendOp op);
  void lowerReceive(ReceiveOp op);
  void lowerRelease(ReleaseOp op);
  void lowerTurn(TurnOp op);
  /// Adds what only channels with TMA need, once all sends have shown which those are.
  void finish(const Program &loader);

  /// For all threads of the block, followed by a barrier.
  void initialize(Builder &b, Value thread, unsigned loaderThreads) const;

  LoaderWork loaderWork = LoaderWork::Boxes;
  SmallVector<TensorMap> tensorMaps;
  /// A stand-in for the address at which they start.
  Value mapBase;

private:
  /// The variables that hold one side's next stage, and the parity of its round.
  struct Cursor {
    Value stage, parity;
  };
  struct Channel {
    int64_t stages, bytes = 0, start = 0, barriers = 0;
    /// Whether threads load from it, as they do for all but `wgmma`, and whether TMA fills it.
    bool isLoaded = false, hasBoxes = false;
    Cursor sent, received, released;
    /// Where all of the loader's threads wait for room, for a tile that is never a box.
    SmallVector<Operation *, 2> commonWaits;
  };
  struct Stage {
    Value number, address, full, empty, parity;
  };

  static Stage locate(Builder &b, Value sharedBase, const Channel &channel, Value stage);
  /// The cursor's stage. It moves on if `condition` holds.
  static Stage take(Program &program, Builder &b, const Channel &channel, Cursor &cursor,
                    Value condition);

  /// One tile on its way to a stage.
  class Sender;

  /// Also says which of the tensor maps it needs.
  std::optional<std::pair<Box, unsigned>> findBox(Program &loader, Builder &b, LoadOp load);
  /// Whether a trip of the kernel only multiplies, and at most so many bytes.
  bool hasTripsWithin(int64_t bytes) const;
  /// Whether each stage of a box has one of the loader's warps to itself.
  bool dealsStages(const Program &loader) const;

  Program &kernel;
  std::optional<BoxFinder> boxes;
  SmallVector<Channel> channels;
  SmallVector<ReleaseOp> releases;
  /// A ring without memory, with a stage for each warpgroup. It is full when that one has the turn.
  Channel turns{0};
};

} // namespace tile::ir
