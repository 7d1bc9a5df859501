#pragma once

namespace spindrift {

class Immersion {};

}  // namespace spindrift
