#pragma once

#include "rbm/chains.h"

namespace dbn {

// Gibbs sampling of the visible units that are NaN in `known`, given the others, from `start`.
// Leaves their conditional means, averaged over all but the first quarter of the sweeps; or, with
// `draw`, their last sample. For means every row gets the same noise, so that none depends on its
// place in the file.
inline void impute(Team& whole_team, const Rbm& rbm, const Rows& start, const Rows& known,
                   int sweeps, bool draw, Draws key, Tile out) {
  const int block_size = chains_per_block(rbm, known.count);
  whole_team.for_each_block_alone(known.count, block_size, [&](Team& team, Range rows) {
    const Draws draws{key.seed, key.layer, key.step, !draw, rows.begin};
    Clamp clamp{{rows.size(), known.columns}, {rows.size(), known.columns}, 0};
    known.slice(rows).read(clamp.known.tile());
    States visible, hidden;
    rbm.visible_layer.observe(team, start.slice(rows), draws.data(), visible);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      clamp.weight = sweep < sweeps / 4 ? 0 : 1 / float(sweeps - sweeps / 4);
      rbm.hidden_given_visible(team, visible, draws.hidden(sweep), nullptr, &hidden);
      rbm.visible_given_hidden(team, hidden, draws.visible(sweep), visible, nullptr, &clamp);
    }
    copy((draw ? visible.values(team) : clamp.means).tile(), rows_of(out, rows));
  });
}

}  // namespace dbn
