// The names that an application has for a frame's attributes.
#pragma once

#include <set>

#include "client/cache/cloud.h"

namespace spindrift::client {

// It applies only to a channel of that width.
struct Term {
  const char* ours;
  const char* theirs;
  int components;
  // Their unit's count for one of ours.
  float factor = 1;
};

// The other channels keep their names, as far as Identifiers lets them.
void ToTheirTerms(Cloud& cloud, std::span<const Term> terms, size_t max_letters = 255);
void ToOurTerms(Cloud& cloud, std::span<const Term> terms);

// Hands out names that differ, and have only ASCII letters, digits and _, with no digit first.
class Identifiers {
 public:
  explicit Identifiers(size_t max_letters = 255) : max_letters_(max_letters) {}

  std::string Take(std::string wish);

 private:
  size_t max_letters_;
  std::set<std::string> taken_;
};

// For an attribute's value, between double quotes.
std::string XmlEscaped(std::string_view text);

}  // namespace spindrift::client
