// Encodes contact events as the protocol's columns.
#pragma once

#include <span>

#include "gpu/model/contact_event.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

int32_t CountContactChunks(std::span<const ContactEvent> contacts);
void EncodeContacts(std::span<const ContactEvent> contacts, bool has_bodies, int32_t number,
                    v1::ParticleChunk& chunk);

}  // namespace spindrift::server
