// Cell keys, which define the one global order of grid cells: a space-filling curve.
//
// Cells form blocks of 4 x 4 x 4. A key is the block's Morton code, followed by six bits for the
// cell's index on a serpentine path through the block, row by row along x. The particles in a cell
// are ordered in the direction of their row, so any few consecutive particles lie close together
// and have most of their neighbours in common.
#pragma once

#include "gpu/particles/position.h"

namespace spindrift {

using CellKey = uint64_t;
inline constexpr int kPathBits = 6;
inline constexpr CellKey kPathMask = 63;
// A key that sorts after every real cell.
inline constexpr CellKey kNoCell = ~CellKey{0};

// Cell or block coordinates, shifted so that they are never negative.
using Coordinates = Vec3<uint32_t>;

SD_INLINE Coordinates CellOf(const Position& p) {
  constexpr int64_t kShift = 1 << 20;
  return Cast<uint32_t>(Position{(p.x >> kCellBits) + kShift, (p.y >> kCellBits) + kShift,
                                 (p.z >> kCellBits) + kShift});
}

// The same on one axis, from the two words of a position.
template <class Word>
SD_INLINE Word CellOfWords(Word low, Word high) {
  return (low >> kCellBits | high << (32 - kCellBits)) + (1U << 20);
}

// Moves bit n to bit 3n.
SD_INLINE uint64_t SpreadBits(uint64_t v) {
  v = (v | v << 32) & 0x001F00000000FFFF;
  v = (v | v << 16) & 0x001F0000FF0000FF;
  v = (v | v << 8) & 0x100F00F00F00F00F;
  v = (v | v << 4) & 0x10C30C30C30C30C3;
  return (v | v << 2) & 0x1249249249249249;
}

// The inverse of SpreadBits.
SD_INLINE uint32_t CompactBits(uint64_t v) {
  v &= 0x1249249249249249;
  v = (v | v >> 2) & 0x10C30C30C30C30C3;
  v = (v | v >> 4) & 0x100F00F00F00F00F;
  v = (v | v >> 8) & 0x001F0000FF0000FF;
  v = (v | v >> 16) & 0x001F00000000FFFF;
  return static_cast<uint32_t>(v | v >> 32) & 0x1FFFFF;
}

// The key of a block's first cell. It never decreases when a coordinate increases.
SD_INLINE CellKey BlockKey(const Coordinates& block) {
  return (SpreadBits(block.x) | SpreadBits(block.y) << 1 | SpreadBits(block.z) << 2) << kPathBits;
}

SD_INLINE Coordinates BlockOf(CellKey key) {
  const uint64_t code = key >> kPathBits;
  return {CompactBits(code), CompactBits(code >> 1), CompactBits(code >> 2)};
}

// Converts between a coordinate within a block and an index along the path, in either direction.
// Odd rows run against x, and odd layers run against y.
SD_INLINE uint32_t Serpentine(uint32_t along, uint32_t line) {
  return (along ^ (line & 1) * 3) & 3;
}
SD_INLINE bool RunsBackwards(CellKey key) { return (key & 4) != 0; }

SD_INLINE CellKey KeyOf(const Coordinates& cell) {
  const uint32_t row = (cell.z & 3) * 4 + Serpentine(cell.y, cell.z);
  return BlockKey({cell.x >> 2, cell.y >> 2, cell.z >> 2}) | (row * 4 + Serpentine(cell.x, row));
}

SD_INLINE Coordinates CellOf(CellKey key) {
  const auto path_index = static_cast<uint32_t>(key & kPathMask);
  const uint32_t row = path_index >> 2;
  return BlockOf(key) * 4 +
         Coordinates{Serpentine(path_index, row), Serpentine(row, row >> 2), row >> 2};
}

// A set of a block's cells is a 64-bit mask in path order. This returns the cells whose coordinate
// on `axis` is one of those in `slices`, which has a bit for each of the four coordinates.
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

// The coordinates of element `side`, from 0 to 26, of the 3 x 3 x 3 cube around `centre`. The x
// coordinate varies fastest.
SD_INLINE Coordinates Adjacent(const Coordinates& centre, uint32_t side) {
  return {centre.x + side % 3 - 1, centre.y + side / 3 % 3 - 1, centre.z + side / 9 - 1};
}

}  // namespace spindrift
