#include "server/frame/contact_chunks.h"

#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

constexpr size_t kContactsPerChunk = wire::kChunkBytes / sizeof(ContactEvent);

}  // namespace

int32_t CountContactChunks(std::span<const ContactEvent> contacts) {
  return static_cast<int32_t>(
      std::max<size_t>((contacts.size() + kContactsPerChunk - 1) / kContactsPerChunk, 1));
}

void EncodeContacts(std::span<const ContactEvent> contacts, bool has_bodies, int32_t number,
                    v1::ParticleChunk& chunk) {
  contacts = contacts.subspan(number * kContactsPerChunk);
  contacts = contacts.first(std::min(kContactsPerChunk, contacts.size()));
  chunk.Clear();
  chunk.set_particles(static_cast<int32_t>(contacts.size()));
  const auto add = [&](const char* name, v1::Column::Type type, int components,
                       const auto& value_of) {
    v1::Column& column = *chunk.add_columns();
    column.set_name(name);
    column.set_type(type);
    column.set_components(components);
    for (const ContactEvent& contact : contacts) {
      const auto value = std::invoke(value_of, contact);
      column.mutable_values()->append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  };
  add("position", v1::Column::FLOAT32, 3, &ContactEvent::position);
  add("velocity", v1::Column::FLOAT32, 3, &ContactEvent::velocity);
  add("id", v1::Column::INT64, 1, &ContactEvent::id);
  add("object", v1::Column::INT32, 1, &ContactEvent::object);
  add("collider", v1::Column::INT32, 1, &ContactEvent::collider);
  add("time", v1::Column::FLOAT32, 1,
      [](const ContactEvent& contact) { return static_cast<float>(contact.time); });
  add("normal", v1::Column::FLOAT32, 3, &ContactEvent::normal);
  if (!has_bodies) return;
  add("other", v1::Column::INT64, 1, &ContactEvent::other);
  add("joint", v1::Column::INT32, 1, &ContactEvent::joint);
}

}  // namespace spindrift::server
