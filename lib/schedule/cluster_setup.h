#pragma once

#include "machine/grid.h"

// The life of the objects that run a cluster. They are built once, and then serve one cluster after another.
namespace ptxi::schedule {

void buildCluster(machine::Cluster& cluster, machine::Grid& grid, machine::Worker& worker);
/// `index` is the cluster's position in the grid, as one number.
void beginCluster(machine::Cluster& cluster, std::uint64_t index);
void endCluster(machine::Cluster& cluster);

/// This is put off until the warp's first turn, so that it can take over the frame of a warp that has just ended.
void beginWarp(machine::Warp& warp);
void endWarp(machine::Warp& warp);

} // namespace ptxi::schedule
