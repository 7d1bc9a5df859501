// Translates between a frame's attribute names and the names that an application expects.
#pragma once

#include <set>

#include "client/cache/cloud.h"

namespace spindrift::client {

// A mapping applies only to a column with that number of components.
struct Term {
  const char* ours;
  const char* theirs;
  int components;
  // A value in our unit is multiplied by this to give the application's unit.
  float factor = 1;
};

// Columns without a mapping keep their names, except as Identifiers must change them.
void ToTheirTerms(Cloud& cloud, std::span<const Term> terms, size_t max_letters = 255);
void ToOurTerms(Cloud& cloud, std::span<const Term> terms);

// Allocates unique names that have only ASCII letters, digits and _, and do not start with a digit.
class Identifiers {
 public:
  explicit Identifiers(size_t max_letters = 255) : max_letters_(max_letters) {}

  std::string Take(std::string wish);

 private:
  size_t max_letters_;
  std::set<std::string> taken_;
};

// Escapes text for use as an XML attribute's value, between double quotes.
std::string XmlEscaped(std::string_view text);

}  // namespace spindrift::client
