// The one global order of grid cells.
//
// Cells form blocks of 4 x 4 x 4. A key is the block's Morton code, then six bits for the cell's
// place on a path that snakes through the block, row by row along x. Particles in a cell follow the
// direction of their row, so any few consecutive particles lie close together and share most of
// their neighbours.
#pragma once

#include "gpu/particles/position.h"

namespace spindrift {

using CellKey = uint64_t;
inline constexpr int kPathBits = 6;
inline constexpr CellKey kPathMask = 63;
// After every cell.
inline constexpr CellKey kNoCell = ~CellKey{0};

// Cell or block coordinates, shifted so that they are never negative.
using Coordinates = Vec3<uint32_t>;

SD_INLINE Coordinates CellOf(const Position& p) {
  constexpr int64_t kShift = 1 << 20;
  return Cast<uint32_t>(Position{(p.x >> kCellBits) + kShift, (p.y >> kCellBits) + kShift,
                                 (p.z >> kCellBits) + kShift});
}

// Moves bit n to bit 3n.
SD_INLINE uint64_t SpreadBits(uint64_t v) {
  v = (v | v << 32) & 0x001F00000000FFFF;
  v = (v | v << 16) & 0x001F0000FF0000FF;
  v = (v | v << 8) & 0x100F00F00F00F00F;
  v = (v | v << 4) & 0x10C30C30C30C30C3;
  return (v | v << 2) & 0x1249249249249249;
}

SD_INLINE uint32_t CompactBits(uint64_t v) {
  v &= 0x1249249249249249;
  v = (v | v >> 2) & 0x10C30C30C30C30C3;
  v = (v | v >> 4) & 0x100F00F00F00F00F;
  v = (v | v >> 8) & 0x001F0000FF0000FF;
  v = (v | v >> 16) & 0x001F00000000FFFF;
  return static_cast<uint32_t>(v | v >> 32) & 0x1FFFFF;
}

// The key of a block's first cell. It never falls when a coordinate rises.
SD_INLINE CellKey BlockKey(const Coordinates& block) {
  return (SpreadBits(block.x) | SpreadBits(block.y) << 1 | SpreadBits(block.z) << 2) << kPathBits;
}

SD_INLINE Coordinates BlockOf(CellKey key) {
  const uint64_t code = key >> kPathBits;
  return {CompactBits(code), CompactBits(code >> 1), CompactBits(code >> 2)};
}

// Odd rows run against x, and odd layers against y.
SD_INLINE uint32_t Snake(uint32_t along, uint32_t line) { return (along ^ (line & 1) * 3) & 3; }
SD_INLINE bool RunsBackwards(CellKey key) { return (key & 4) != 0; }

SD_INLINE CellKey KeyOf(const Coordinates& cell) {
  const uint32_t row = (cell.z & 3) * 4 + Snake(cell.y, cell.z);
  return BlockKey({cell.x >> 2, cell.y >> 2, cell.z >> 2}) | (row * 4 + Snake(cell.x, row));
}

SD_INLINE Coordinates CellOf(CellKey key) {
  const auto place = static_cast<uint32_t>(key & kPathMask);
  const uint32_t row = place >> 2;
  return BlockOf(key) * 4 + Coordinates{Snake(place, row), Snake(row, row >> 2), row >> 2};
}

// Sets of a block's cells are 64-bit masks in path order. This gives the cells whose coordinate on
// `axis` is in `slices`, a set of 4 bits.
SD_INLINE uint64_t SliceMask(int axis, uint64_t slices) {
  const uint64_t a = slices & 1;
  const uint64_t b = slices >> 1 & 1;
  const uint64_t c = slices >> 2 & 1;
  const uint64_t d = slices >> 3 & 1;
  if (axis == 0) return (a * 0x81 | b * 0x42 | c * 0x24 | d * 0x18) * 0x0101010101010101;
  if (axis == 1)
    return (a * 0xF000000F | b * 0x0F0000F0 | c * 0xF00F00 | d * 0xFF000) * 0x100000001;
  return (a | b << 16 | c << 32 | d << 48) * 0xFFFF;
}

// Member `side` of the 3 x 3 x 3 cube around `centre`, x running fastest.
SD_INLINE Coordinates Beside(const Coordinates& centre, uint32_t side) {
  return {centre.x + side % 3 - 1, centre.y + side / 3 % 3 - 1, centre.z + side / 9 - 1};
}

}  // namespace spindrift
