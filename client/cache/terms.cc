#include "client/cache/terms.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace spindrift::client {
namespace {

const Term* Match(const Channel& channel, std::span<const Term> terms, const char* Term::*side) {
  const auto found = std::ranges::find_if(terms, [&](const Term& term) {
    return channel.name == term.*side && channel.components == term.components;
  });
  return found == terms.end() ? nullptr : &*found;
}

// The mapped columns are named first, so that no other column can take one of their names.
void Translate(Cloud& cloud, std::span<const Term> terms, bool is_outwards, Identifiers names) {
  std::vector<Channel*> others;
  for (Channel& channel : cloud.channels) {
    const Term* term = Match(channel, terms, is_outwards ? &Term::ours : &Term::theirs);
    if (term == nullptr) {
      others.push_back(&channel);
      continue;
    }
    channel.name = names.Take(is_outwards ? term->theirs : term->ours);
    if (term->factor == 1 || !channel.is_float()) continue;
    for (float& value : std::get<std::vector<float>>(channel.values))
      value = is_outwards ? value * term->factor : value / term->factor;
  }
  for (Channel* channel : others) channel->name = names.Take(channel->name);
}

}  // namespace

void ToTheirTerms(Cloud& cloud, std::span<const Term> terms, size_t max_letters) {
  Translate(cloud, terms, true, Identifiers(max_letters));
}

void ToOurTerms(Cloud& cloud, std::span<const Term> terms) {
  Translate(cloud, terms, false, Identifiers());
}

std::string Identifiers::Take(std::string wish) {
  std::ranges::replace_if(
      wish, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  if (wish.empty() || absl::ascii_isdigit(wish[0])) wish.insert(0, "_");
  for (int attempt = 1;; ++attempt) {
    const std::string suffix = attempt == 1 ? "" : "_" + std::to_string(attempt);
    std::string name = wish.substr(0, max_letters_ - suffix.size()) + suffix;
    if (taken_.insert(name).second) return name;
  }
}

std::string XmlEscaped(std::string_view text) {
  return absl::StrReplaceAll(absl::string_view(text.data(), text.size()),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace spindrift::client
