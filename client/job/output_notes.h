// What a folder's checkpoints know of a run's output files. That a file is there does not show
// which scene or options made it, so each checkpoint lists the frames that runs with its folder
// wrote.
#pragma once

#include <map>
#include <set>

#include "client/output/outputs.h"

namespace spindrift::client {

class OutputNotes {
 public:
  // `outputs` must outlive it.
  explicit OutputNotes(const Outputs& outputs) : outputs_(&outputs) {}

  // Takes in what a checkpoint of this scene knows.
  void Learn(const v1::CheckpointHeader& header);
  // Whether the outputs can be completed from there. `remarks` are for the user, either way.
  bool CanComplete(const v1::CheckpointHeader& header, std::vector<std::string>& remarks) const;
  // Takes out of the header the files that this run would overwrite with another look. Returns
  // whether there were any.
  bool Disown(v1::CheckpointHeader& header) const;
  // Fills in a new checkpoint. This run has written the frames since the given one, or from the
  // first.
  void Write(std::optional<int32_t> since, v1::CheckpointHeader& header);

 private:
  bool LooksDifferent(const v1::CheckpointHeader& header, int index) const;

  const Outputs* outputs_;
  // By pattern.
  std::map<std::string, std::set<int32_t>> known_;
};

}  // namespace spindrift::client
